#include "store/postgres/table.h"

#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/error.h"
#include "store/postgres/binary.h"
#include "store/range_lookup.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek::postgres {
namespace {

// New rows go by COPY. All else takes one statement for a block, whose columns are sent as arrays.
class Table final : public TableRows {
 public:
  Table(Transaction& transaction, Connection& connection, std::string_view table, const RowLayout& layout)
      : transaction_(transaction),
        connection_(connection),
        table_(transaction.dialect().table(table)),
        layout_(layout),
        copy_(fmt::format("COPY {} ({}, _elek_batch, _elek_line) FROM STDIN (FORMAT binary)", table_,
                          names_of(layout.slots()))) {
    const TableShape shape = transaction.describe(table);
    std::vector<std::string> key;
    bool sorts_as_bytes = true;
    for (const RowLayout::Slot& slot : layout.slots()) {
      const TableShape::Column* declared = shape.find(slot.column.name);
      // COPY would take the bytes of one type for another.
      if (declared == nullptr || !transaction.dialect().holds(*declared, slot.column))
        throw Error(ErrorKind::usage,
                    fmt::format("the table {} has no column {} of type {}", table,
                                quote_name(slot.column.name), slot.column.type.name()),
                    {}, "was it changed by something other than elek?");
      encodings_.push_back(Encoding::of(slot.column.type, *declared));
      if (encodings_.size() > layout.key().size()) continue;
      key.push_back(declared->name);
      sorts_as_bytes = sorts_as_bytes && declared->sorts_as_bytes;
    }
    is_indexed_ = std::ranges::any_of(
        shape.keys, [&](const auto& other) { return std::ranges::is_permutation(other, key); });
    in_key_order_ = sorts_as_bytes && std::ranges::contains(shape.keys, key);
  }

  [[nodiscard]] std::size_t block_bytes() const override { return mebibyte; }

  std::string empty_until(std::string_view key) override {
    return in_key_order_ ? next_stored_key(transaction_, table_, layout_, key) : std::string(key);
  }

  void lookup(std::span<const std::string_view> keys, const Found& found) override {
    return in_key_order_ ? ranges_.lookup(keys, found) : seek(keys, found);
  }

  void append(std::span<const StoredRow> rows) override {
    if (rows.empty()) return;
    bytes_.clear();
    for (const StoredRow& row : rows) {
      append_field_count(bytes_, encodings_.size() + 2);
      const char* next = row.packed.begin();
      for (const Encoding& encoding : encodings_) {
        Value value;
        next = unpack(next, encoding.type.storage(), value);
        append_field(bytes_, value, encoding);
      }
      append_field(bytes_, row.batch);
      append_field(bytes_, row.line);
    }
    connection_.copy(copy_, bytes_.view(), rows.size());
  }

  void replace(std::span<const StoredRow> rows) override {
    if (rows.empty()) return;
    std::vector<std::string_view> packed(rows.size());
    std::ranges::transform(rows, packed.begin(), &StoredRow::packed);
    std::vector<Parameter> columns = arrays(packed, layout_.slots());
    for (const auto member : {&StoredRow::batch, &StoredRow::line}) {
      Buffer fields;
      for (const StoredRow& row : rows) append_field(fields, row.*member);
      columns.push_back(array_of(fields, rows.size(), oid::int8));
    }
    write_by_key(update_from(table_, layout_, relation(layout_.slots(), true)), columns, rows.size());
  }

  void remove(std::span<const std::string_view> keys) override {
    if (!keys.empty())
      write_by_key(delete_using(table_, layout_, relation(layout_.key(), false)), arrays(keys, layout_.key()),
                   keys.size());
  }

  void lookup_starts(std::span<const std::string_view> starts, bool only_last, const Found& found) override {
    seek_by(
        layout_.key().first(layout_.key().size() - 1),
        fmt::format("ORDER BY {} DESC{}", names_of(layout_.key().last(1), "t."), only_last ? " LIMIT 1" : ""),
        starts, found);
  }

 private:
  void seek(std::span<const std::string_view> keys, const Found& found) {
    seek_by(layout_.key(), "LIMIT 1", keys, found);
  }

  // With a LIMIT or an order for each key the index is used, whatever the planner believes of the table.
  void seek_by(Slots key, std::string_view ending, std::span<const std::string_view> keys,
               const Found& found) {
    if (keys.empty()) return;
    const std::string sql = fmt::format(
        "SELECT t.*, s._elek_place FROM {}, LATERAL (SELECT {}, _elek_batch, _elek_line FROM {} AS t WHERE "
        "{} {}) AS t",
        relation(key, false), names_of(layout_.slots(), "t."), table_, same_key(key), ending);
    connection_.query(sql, arrays(keys, key), [&](SqlRow row) {
      pack_row(bytes_, row, layout_.slots());
      const SqlRow last = row.last(3);
      found(static_cast<std::size_t>(last[2].integer()) - 1,
            {bytes_.view(), last[0].integer(), last[1].integer()});
    });
  }

  void scan(const std::string& condition, std::size_t limit,
            const std::function<void(const StoredRow&)>& visit) {
    // Only an index can give the order without a sort, whatever the planner believes of the table.
    without({"sort", "incremental_sort"}, [&] {
      scan_rows(
          transaction_,
          fmt::format("{} WHERE {} ORDER BY {} LIMIT {}", table_, condition, names_of(layout_.key()), limit),
          layout_, [&](const StoredRow& row, std::string_view) { visit(row); });
    });
  }

  void without(std::initializer_list<std::string_view> plans, const std::function<void()>& work) {
    const auto set = [&](std::string_view value) {
      std::string sql;
      for (const std::string_view plan : plans) sql += fmt::format("SET LOCAL enable_{} = {};", plan, value);
      connection_.execute(sql);
    };
    set("off");
    work();
    set("DEFAULT");
  }

  // The planner would read the whole table for each block, as it cannot know that more blocks follow.
  void write_by_key(const std::string& sql, const std::vector<Parameter>& columns, std::size_t rows) {
    constexpr std::size_t few = 100;
    const auto write = [&] { require_all_written(connection_.query(sql, columns, {}), rows); };
    return is_indexed_ && rows > few ? without({"hashjoin", "mergejoin"}, write) : write();
  }

  [[nodiscard]] std::string relation(Slots slots, bool with_origin) const {
    std::vector<std::string> arrays;
    const auto add = [&](Type type, bool is_uuid) {
      // A cast to numeric(p,s) could round a value that is only sought.
      const std::string name = is_uuid                      ? "uuid"
                               : type.kind == Kind::decimal ? "numeric"
                                                            : transaction_.dialect().column_type(type);
      arrays.push_back(
          fmt::format("${}::{}{}[]", arrays.size() + 1, type.kind == Kind::json ? "text[]::" : "", name));
    };
    for (const auto [slot, encoding] : std::views::zip(slots, encodings_))
      add(slot.column.type, encoding.oid == oid::uuid);
    for (int origin = with_origin ? 2 : 0; origin > 0; --origin) add({Kind::integer}, false);
    return fmt::format("unnest({}) WITH ORDINALITY AS s ({}{}, _elek_place)", fmt::join(arrays, ", "),
                       names_of(slots), with_origin ? ", _elek_batch, _elek_line" : "");
  }

  [[nodiscard]] std::vector<Parameter> arrays(std::span<const std::string_view> rows, Slots slots) const {
    std::vector<const char*> cursors(rows.size());
    std::ranges::transform(rows, cursors.begin(), [](std::string_view row) { return row.begin(); });
    std::vector<Parameter> columns;
    for (const auto [slot, stored] : std::views::zip(slots, encodings_)) {
      const Encoding encoding = stored.oid == oid::uuid ? stored : Encoding::of(slot.column.type);
      Buffer fields;
      for (const char*& next : cursors) {
        Value value;
        next = unpack(next, slot.storage, value);
        append_field(fields, value, encoding);
      }
      columns.push_back(array_of(fields, rows.size(), encoding.oid));
    }
    return columns;
  }

  Transaction& transaction_;
  Connection& connection_;
  std::string table_;
  const RowLayout& layout_;
  std::string copy_;
  std::vector<Encoding> encodings_;
  bool is_indexed_ = false;
  bool in_key_order_ = false;
  RangeLookup ranges_{transaction_.dialect(),
                      layout_,
                      {std::bind_front(&Table::scan, this), std::bind_front(&Table::seek, this), true}};
  Buffer bytes_;
};

}  // namespace

std::unique_ptr<TableRows> open_table(Transaction& transaction, Connection& connection,
                                      std::string_view table, const RowLayout& layout) {
  return std::make_unique<Table>(transaction, connection, table, layout);
}

}  // namespace elek::postgres
