#include "feeds/database/sqlite_client.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>
#include <sqlite3.h>

#include <ranges>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::database {
namespace {

class SqliteClient final : public Client {
 public:
  explicit SqliteClient(const Address& address) : name_(address.name) {
    sqlite3* opened = nullptr;
    const int code =
        sqlite3_open_v2(address.url.c_str(), &opened, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    require(code);
    sqlite3_busy_timeout(opened, 30'000);
    // A misspelt "name" in a query would otherwise be taken for text.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_progress_handler(opened, 100'000, [](void*) { return interrupt_requested() ? 1 : 0; }, nullptr);
  }

  [[nodiscard]] bool is_sqlite() const {
    sqlite3_busy_timeout(handle_.get(), 0);
    return sqlite3_exec(handle_.get(), "PRAGMA schema_version", nullptr, nullptr, nullptr) != SQLITE_NOTADB;
  }

  std::vector<SourceColumn> begin(const Relation& relation) override {
    require(
        sqlite3_exec(handle_.get(), "BEGIN; SELECT 1 FROM sqlite_master LIMIT 1", nullptr, nullptr, nullptr));
    const std::string from = relation.query.empty() ? quote_name(relation.table) : relation.as_subquery();
    select_ = "SELECT * FROM " + from;
    const Statement statement = prepare(select_);
    std::vector<SourceColumn> columns;
    for (int index = 0; index < sqlite3_column_count(statement.get()); ++index) {
      const char* declared = sqlite3_column_decltype(statement.get(), index);
      columns.push_back(column_of_declared_type(sqlite3_column_name(statement.get(), index),
                                                declared != nullptr ? declared : ""));
    }
    if (std::erase_if(
            columns, [&](const SourceColumn& column) { return relation.leaves_out(column.spelt.name); }) != 0)
      select_ = fmt::format(
          "SELECT {} FROM {}",
          fmt::join(std::views::transform(
                        columns, [](const SourceColumn& column) { return quote_name(column.spelt.name); }),
                    ", "),
          from);
    return columns;
  }

  void read(const std::string& condition, const OnRow& on_row) override {
    CellLine line;
    for_each_row(condition.empty() ? select_ : select_ + " WHERE " + condition, [&](sqlite3_stmt* row) {
      line.clear();
      for (int index = 0; index < sqlite3_column_count(row); ++index) {
        switch (sqlite3_column_type(row, index)) {
          case SQLITE_NULL: line.add_escaped(CellLine::null); break;
          case SQLITE_INTEGER:
            line.add_escaped(fmt::format_int(sqlite3_column_int64(row, index)).c_str());
            break;
          case SQLITE_FLOAT: line.add_escaped(fmt::to_string(sqlite3_column_double(row, index))); break;
          case SQLITE_BLOB: line.add(bytes_text(bytes_at(row, index))); break;
          default: line.add(text_at(row, index));
        }
      }
      on_row(line.view());
    });
  }

  void end() override { require(sqlite3_exec(handle_.get(), "COMMIT", nullptr, nullptr, nullptr)); }

  // Times are text in any of several spellings, so their order is not that of the text.
  [[nodiscard]] std::string at_or_past(const std::string& column, const std::string& value,
                                       bool is_moment) const override {
    return is_moment ? fmt::format(
                           "typeof({0}) <> 'text' OR {0} NOT GLOB '[0-9][0-9][0-9][0-9]-*' OR "
                           "coalesce(julianday({0}) >= julianday({1}), 1)",
                           quote_name(column), quote_text(value))
                     : fmt::format("typeof({0}) NOT IN ('integer', 'real') OR {0} >= {1}", quote_name(column),
                                   value);
  }
  [[nodiscard]] bool is_loosely_typed() const override { return true; }

  std::vector<CatalogueEntry> catalogue() override {
    std::vector<CatalogueEntry> tables;
    for_each_row(
        "SELECT t.name, c.name, c.pk, c.\"notnull\" FROM pragma_table_list t, pragma_table_xinfo(t.name) c "
        "WHERE t.schema = 'main' AND t.type = 'table' AND t.name NOT GLOB 'sqlite_*' ORDER BY t.name, c.pk",
        [&](sqlite3_stmt* row) {
          add_to_catalogue(tables, std::string(text_at(row, 0)), std::string(text_at(row, 1)),
                           sqlite3_column_int(row, 2) != 0, sqlite3_column_int(row, 3) != 0);
        });
    return tables;
  }

  std::vector<std::string> views() override {
    std::vector<std::string> names;
    for_each_row(
        "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('view', 'virtual') ORDER BY 1",
        [&](sqlite3_stmt* row) { names.emplace_back(text_at(row, 0)); });
    return names;
  }

  std::vector<ForeignKey> foreign_keys() override {
    std::vector<ForeignKey> keys;
    // A foreign key has the parent's names as they were typed, and none for the parent's own key.
    for_each_row(
        R"(SELECT t.name, p.name, f.id, f."from", c.name
           FROM pragma_table_list t, pragma_foreign_key_list(t.name) f, pragma_table_list p, pragma_table_xinfo(p.name) c
           WHERE t.schema = 'main' AND t.type = 'table' AND p.schema = 'main' AND p.type = 'table'
             AND p.name = f."table" COLLATE NOCASE AND coalesce(c.name = f."to" COLLATE NOCASE, c.pk = f.seq + 1)
           ORDER BY 1, 3, f.seq)",
        [&](sqlite3_stmt* row) {
          const auto text = [&](int index) { return std::string(text_at(row, index)); };
          add_to_foreign_keys(keys, {text(0), text(1), text(2), {text(3)}, {text(4)}});
        });
    return keys;
  }

  // SQLite upholds them only for a program that asks it to.
  bool has_orphans(const ForeignKey& key) override {
    const auto names = [](const std::vector<std::string>& columns) {
      return std::views::transform(columns, quote_name);
    };
    bool found = false;
    for_each_row(fmt::format("SELECT {0} FROM {1} WHERE {2} IS NOT NULL EXCEPT SELECT {3} FROM {4} LIMIT 1",
                             fmt::join(names(key.from), ", "), quote_name(key.table),
                             fmt::join(names(key.from), " IS NOT NULL AND "), fmt::join(names(key.to), ", "),
                             quote_name(key.parent)),
                 [&](sqlite3_stmt*) { found = true; });
    return found;
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  static std::string_view text_at(sqlite3_stmt* row, int index) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(row, index));
    return {text, static_cast<std::size_t>(sqlite3_column_bytes(row, index))};
  }
  static std::string_view bytes_at(sqlite3_stmt* row, int index) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, index));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(row, index))};
  }

  void require(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
    stop_if_interrupted();
    const bool lasts =
        code == SQLITE_ERROR || code == SQLITE_NOTADB || code == SQLITE_READONLY || code == SQLITE_PERM;
    throw Error(lasts ? ErrorKind::usage : ErrorKind::unavailable, printable(sqlite3_errmsg(handle_.get())),
                {name_}, lasts ? "check the source's url, and its table or query" : "run again");
  }

  [[nodiscard]] Statement prepare(const std::string& sql) const {
    sqlite3_stmt* statement = nullptr;
    require(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  void for_each_row(const std::string& sql, const std::function<void(sqlite3_stmt*)>& visit) const {
    const Statement statement = prepare(sql);
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement.get())) == SQLITE_ROW) visit(statement.get());
    require(code);
  }

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
  std::string select_;
};

}  // namespace

bool is_sqlite_file(const std::string& path) {
  return SqliteClient({.url = path, .name = printable(path)}).is_sqlite();
}

std::unique_ptr<Client> open_sqlite(const Address& address) {
  return std::make_unique<SqliteClient>(address);
}

SourceColumn column_of_declared_type(std::string name, std::string_view declared) {
  using enum Extract::Spelling;
  static const RE2 digits(R"(\(\s*(\d{1,4})\s*,?\s*(\d{0,4})\s*\))");
  const std::string type = to_lower(declared);
  const auto has = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return type.contains(word); });
  };
  const auto column = [&](Extract::Spelling spelling, Type nearest) {
    return SourceColumn{{std::move(name), spelling}, nearest, type.empty()};
  };
  if (type.starts_with("enum") || type.starts_with("interval") || has({"char", "text", "clob", "point"}))
    return column(text, {});
  if (has({"bool"})) return column(boolean, {Kind::boolean});
  if (has({"timestamp", "datetime"}))
    return column(has({"with time zone", "tz"}) ? instant : text, {Kind::timestamp});
  if (type == "date" || type == "time") return column(text, {type == "date" ? Kind::date : Kind::time});
  if (has({"hugeint", "ubigint"})) return column(number, decimal_type(has({"huge"}) ? 38 : 20, 0));
  if (has({"int"})) return column(number, {Kind::integer});
  if (has({"real", "floa", "doub"})) return column(number, {Kind::real});
  if (!has({"dec", "numeric", "money"})) return column(text, {has({"json"}) ? Kind::json : Kind::text});
  int precision = 0;
  std::string scale;
  RE2::PartialMatch(type, digits, &precision, &scale);
  return column(number, decimal_type(precision, std::stoi('0' + scale)));
}

}  // namespace elek::database
