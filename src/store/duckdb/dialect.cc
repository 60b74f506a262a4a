#include "store/duckdb/dialect.h"

#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace elek::duckdb {
namespace {

class DuckdbDialect final : public TypedDialect {
 public:
  // A key's index would cost several times the load, and is held in memory.
  DuckdbDialect() : TypedDialect({.blob_type = "BLOB", .fence = " OFFSET 0", .constrains_keys = false}) {}

  [[nodiscard]] std::string temporary(std::string_view name) const override {
    return "temp.main." + quote_name(name);
  }
  [[nodiscard]] std::string sort_key(const std::string& sql, Type /*type*/) const override { return sql; }

  [[nodiscard]] std::string column_type(Type type) const override {
    constexpr std::array names{"BOOLEAN", "BIGINT", "DOUBLE",    "",    "VARCHAR",
                               "DATE",    "TIME",   "TIMESTAMP", "JSON"};
    return type.kind == Kind::decimal ? fmt::format("DECIMAL({},{})", type.precision, type.scale)
                                      : names[std::to_underlying(type.kind)];
  }

  [[nodiscard]] std::vector<std::string> ledger_statements(std::string sql) const override {
    // No index at all: DuckDB 1.5.1 can abort as it takes a failed commit out of one.
    if (sql.contains("CREATE INDEX")) return {};
    for (const std::string_view constraint : {"PRIMARY KEY (", "UNIQUE ("})
      if (const std::size_t start = sql.find(constraint); start != std::string::npos)
        sql = sql.substr(0, start) + ')';
    sql = replace_all(sql, " PRIMARY KEY", "");
    if (!sql.contains("{serial}")) return {sql};
    const std::string sequence =
        std::string(split(std::string_view(sql).substr(sql.find("CREATE TABLE")), ' ')[2]) + "_id";
    return {"CREATE SEQUENCE IF NOT EXISTS " + sequence,
            replace_all(sql, "{serial}", fmt::format("BIGINT DEFAULT nextval('{}')", sequence))};
  }

  [[nodiscard]] std::string operation(const Expr& node, std::span<const std::string> args) const override {
    switch (node.op) {
      case Op::like: return fmt::format("({} LIKE {})", args[0], args[1]);
      // DuckDB gives ß a capital. No text of elek's has a NUL, so one can stand in for it.
      case Op::upper: return fmt::format("replace(upper(replace({}, 'ß', chr(0))), chr(0), 'ß')", args[0]);
      // Its regexp_extract gives '' where nothing is found.
      case Op::regexp_extract:
        return fmt::format("regexp_extract_all({}, {}, {})[1]", args[0], quote_text(node.args[1].text),
                           node.args[2].number.integer());
      case Op::regexp_replace:
        return fmt::format("regexp_replace({}, {}, {}, 'g')", args[0], quote_text(node.args[1].text),
                           quote_text(node.args[2].text));
      case Op::elapsed:
        if (node.args[0].type.kind == Kind::date)
          return fmt::format("(({} - {}) // {})", args[1], args[0], args[2]);
        return fmt::format("((epoch_us({}) - epoch_us({})) // {})", args[1], args[0], args[2]);
      case Op::cast:
        // Its own way may miss the nearest number when there are more digits than one holds.
        if (node.type == real && node.args[0].type.precision > 15)
          return fmt::format("CASE WHEN abs({0}) < 1e{1} THEN {2} ELSE {3} END", args[0],
                             15 - node.args[0].type.scale, as(args[0], real), as(as(args[0], text), real));
        [[fallthrough]];
      default: return TypedDialect::operation(node, args);
    }
  }

 private:
  [[nodiscard]] std::string bound(const std::string& name, const std::string& value,
                                  const std::string& body) const override {
    return fmt::format("list_transform([{}], lambda {}: {})[1]", value, name, body);
  }
  [[nodiscard]] std::string matches(const std::string& sql, const std::string& pattern) const override {
    return fmt::format("regexp_full_match({}, '{}')", sql, pattern);
  }
  [[nodiscard]] std::string moment_text(const std::string& sql, Kind kind) const override {
    return kind == Kind::time ? fmt::format("strftime(DATE '2000-01-01' + {}, '%H:%M:%S.%f')", sql)
                              : fmt::format("strftime({}, '%Y-%m-%d %H:%M:%S.%f')", sql);
  }
  [[nodiscard]] std::string leading_digits(const std::string& sql, int scale) const override {
    // DuckDB's cast would round 5e-4 up to 1.
    return as(
        fmt::format("CASE WHEN abs({0}) < 1e-{1} THEN '0' ELSE printf('%.14e', {0}) END", sql, scale + 1),
        {Kind::decimal, decimal_digits_max, scale});
  }
  [[nodiscard]] std::string seconds(const std::string& count) const override {
    return fmt::format("to_microseconds({} * 1000000)", as(count, integer));
  }
};

}  // namespace

const TypedDialect& dialect() {
  static const DuckdbDialect instance;
  return instance;
}

std::string literal_of(const SqlValue& value) {
  if (value.is_null()) return "NULL";
  if (std::holds_alternative<std::int64_t>(value.variant())) return '(' + value.text() + ')';
  if (std::holds_alternative<double>(value.variant())) return fmt::format("'{}'::DOUBLE", value.text());
  if (!std::holds_alternative<Blob>(value.variant()))
    return replace_all(quote_text(value.bytes()), {"\0", 1}, "' || chr(0) || '");
  return fmt::format(
      "unhex('{:02x}')",
      fmt::join(std::span(reinterpret_cast<const std::uint8_t*>(value.bytes().data()), value.bytes().size()),
                ""));
}

void interpret_type(TableShape::Column& column) {
  static const std::map<std::string_view, std::pair<Kind, std::int64_t>> known{
      {"BOOLEAN", {Kind::boolean, 0}},
      {"TINYINT", {Kind::integer, 0x7f}},
      {"SMALLINT", {Kind::integer, 0x7fff}},
      {"INTEGER", {Kind::integer, 0x7fff'ffff}},
      {"BIGINT", {Kind::integer, 0}},
      {"HUGEINT", {Kind::integer, 0}},
      {"DOUBLE", {Kind::real, 0}},
      {"VARCHAR", {Kind::text, 0}},
      {"UUID", {Kind::text, 0}},
      {"DATE", {Kind::date, 0}},
      {"TIME", {Kind::time, 0}},
      {"TIMESTAMP", {Kind::timestamp, 0}},
      {"TIMESTAMP WITH TIME ZONE", {Kind::timestamp, 0}},
      {"JSON", {Kind::json, 0}}};
  column.is_uuid = column.declared == "UUID";
  if (column.declared.starts_with("DECIMAL")) column.type = Type::named(to_lower(column.declared));
  if (const auto found = known.find(column.declared); found != known.end()) {
    column.type = {found->second.first};
    column.limit = found->second.second;
  }
}

}  // namespace elek::duckdb
