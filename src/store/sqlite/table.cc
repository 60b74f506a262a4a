#include "store/sqlite/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "store/sqlite/bulk_insert.h"
#include "store/sqlite/dialect.h"
#include "store/sqlite/values.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek::sqlite {
namespace {

// Whether SQLite orders these keys as their packed bytes are ordered.
bool sorts_as_packed(Slots key) {
  return std::ranges::none_of(
      key, [](const RowLayout::Slot& slot) { return column_type(slot.column.type).empty(); });
}

class Table final : public TableRows {
 public:
  Table(Connection& connection, std::string table, const RowLayout& layout)
      : connection_(connection),
        table_(std::move(table)),
        layout_(layout),
        columns_(names_of(layout.slots()) + ", _elek_batch, _elek_line"),
        width_(layout.slots().size() + 2),
        spellings_(width_),
        can_walk_(sorts_as_packed(layout.key())),
        insert_(connection, fmt::format("{} ({})", table_, columns_), width_) {}
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() override { connection_.behind.wait(); }

  std::string empty_until(std::string_view key) override {
    if (!can_walk_) return std::string(key);
    Statement& cursor = seek();
    bind_packed(cursor, key, layout_.key());
    std::string next(cursor.step() ? pack_cells(cursor, 0, layout_.key().size()) : after_all_keys);
    cursor.reset();
    return next;
  }

  // Walks the table beside the keys, and seeks only when it falls behind. So a run of new keys costs
  // one seek, a run of stored keys one step each, and scattered keys no more than a seek each.
  void lookup(std::span<const std::string_view> keys, const Found& found) override {
    Statement& cursor = seek();
    std::string_view stored_key;
    for (std::size_t index = 0; index < keys.size(); ++index) {
      if (!stored_key.empty() && stored_key < keys[index]) {
        if (!cursor.step()) break;
        stored_key = pack_cells(cursor, 0, layout_.key().size());
      }
      if (stored_key < keys[index]) {
        cursor.reset();
        bind_packed(cursor, keys[index], layout_.key());
        const bool any = cursor.step();
        if (!any && can_walk_) break;
        stored_key = any ? pack_cells(cursor, 0, layout_.key().size()) : "";
      }
      if (stored_key == keys[index]) {
        const int last = static_cast<int>(width_) - 1;
        const std::string_view row = pack_cells(cursor, layout_.key().size(), layout_.slots().size());
        stored_key = row.substr(0, stored_key.size());
        found(index, {row, cursor.cell(last - 1).integer(), cursor.cell(last).integer()});
      }
      if (!can_walk_) stored_key = {};
    }
    cursor.reset();
  }

  // SQLite writes many rows on another thread, while this one plans and spells the next.
  void append(std::span<const StoredRow> rows) override {
    constexpr std::size_t worth_a_thread = 1000;
    if (rows.empty()) return;
    SpeltRows spelt = spell(rows);
    if (spelt.cells.size() < worth_a_thread || !connection_.may_work_behind()) {
      connection_.behind.finish();
      return insert_.write(spelt.cells);
    }
    connection_.behind.add([this, spelt = std::move(spelt)] { insert_.write(spelt.cells); });
  }

  void replace(std::span<const StoredRow> rows) override {
    for (const StoredRow& row : rows) {
      Statement& update = statement(update_, [&] {
        std::string changes;
        for (std::size_t slot = layout_.key().size(); slot < layout_.slots().size(); ++slot)
          changes += fmt::format("{} = ?{}, ", quote_name(layout_.slots()[slot].column.name), slot + 1);
        return fmt::format("UPDATE OR FAIL {} SET {}_elek_batch = ?{}, _elek_line = ?{} WHERE {}", table_,
                           changes, width_ - 1, width_, key_condition("="));
      });
      bind_row(update, row);
      write(update);
    }
  }

  void remove(std::span<const std::string_view> keys) override {
    for (const std::string_view key : keys) write(removal_of(key));
  }

  void lookup_starts(std::span<const std::string_view> starts, bool only_last, const Found& found) override {
    const Slots start = layout_.key().first(layout_.key().size() - 1);
    connection_.behind.finish();
    Statement cursor(connection_, fmt::format("SELECT {} FROM {} WHERE ({}) = ({}) ORDER BY {} DESC{}",
                                              columns_, table_, names_of(start), placeholders(start.size()),
                                              names_of(layout_.key().last(1)), only_last ? " LIMIT 1" : ""));
    const int last = static_cast<int>(width_) - 1;
    for (std::size_t index = 0; index < starts.size(); ++index, cursor.reset())
      for (bind_packed(cursor, starts[index], start); cursor.step();)
        found(index, {pack_cells(cursor, 0, layout_.slots().size()), cursor.cell(last - 1).integer(),
                      cursor.cell(last).integer()});
  }

 private:
  struct SpeltRows {
    std::vector<SqlValue> cells;
    Arena texts;
  };

  [[nodiscard]] SpeltRows spell(std::span<const StoredRow> rows) const {
    SpeltRows spelt{std::vector<SqlValue>(rows.size() * width_)};
    SqlValue* cell = spelt.cells.data();
    for (const StoredRow& row : rows) {
      const char* next = row.packed.begin();
      for (const RowLayout::Slot& slot : layout_.slots()) {
        Value value;
        next = unpack(next, slot.storage, value);
        keep_as_sql(value, slot.column.type, spelt.texts, *cell++);
      }
      *cell++ = row.batch;
      *cell++ = row.line;
    }
    return spelt;
  }

  Statement& seek() {
    return statement(seek_, [&] {
      return fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {}", columns_, table_,
                         key_condition(can_walk_ ? ">=" : "="), names_of(layout_.key()));
    });
  }

  Statement& removal_of(std::string_view key) {
    Statement& removal = statement(
        delete_, [&] { return fmt::format("DELETE FROM {} WHERE {}", table_, key_condition("=")); });
    bind_packed(removal, key, layout_.key());
    return removal;
  }

  void write(Statement& change) {
    change.step();
    require_all_written(sqlite3_changes64(connection_.handle()), 1);
  }

  Statement& statement(std::optional<Statement>& kept, const auto& sql) {
    connection_.behind.finish();
    return kept ? *kept : kept.emplace(connection_, sql());
  }

  [[nodiscard]] std::string key_condition(std::string_view comparison) const {
    std::string parameters;
    for (std::size_t index = 1; index <= layout_.key().size(); ++index)
      parameters += fmt::format("{}?{}", index == 1 ? "" : ", ", index);
    return fmt::format("({}) {} ({})", names_of(layout_.key()), comparison, parameters);
  }

  void bind_packed(Statement& target, std::string_view packed, Slots slots) {
    const char* next = packed.begin();
    for (std::size_t index = 0; index < slots.size(); ++index) {
      Value value;
      next = unpack(next, slots[index].storage, value);
      target.bind(static_cast<int>(index + 1), to_sql(value, slots[index].column.type, spellings_[index]));
    }
  }

  void bind_row(Statement& target, const StoredRow& row) {
    bind_packed(target, row.packed, layout_.slots());
    target.bind(static_cast<int>(width_ - 1), row.batch);
    target.bind(static_cast<int>(width_), row.line);
  }

  // Packs some of the current row after those before them, and returns all that is packed.
  std::string_view pack_cells(const Statement& cursor, std::size_t from, std::size_t to) {
    if (from == 0) packed_.clear();
    for (std::size_t index = from; index < to; ++index) {
      const RowLayout::Slot& slot = layout_.slots()[index];
      pack_cell(packed_, cursor.cell(static_cast<int>(index)), slot);
    }
    return packed_.view();
  }

  Connection& connection_;
  std::string table_;
  const RowLayout& layout_;
  std::string columns_;
  std::size_t width_;
  std::vector<Spelling> spellings_;
  bool can_walk_;
  Buffer packed_;
  BulkInsert insert_;
  std::optional<Statement> seek_, update_, delete_;
};

}  // namespace

std::string create_table_sql(const std::string& table, const RowLayout& layout) {
  // The rows are the key's index, so that nothing is stored twice. One integer key is that already.
  const bool by_rowid = layout.key().size() == 1 && column_type(layout.key()[0].column.type) == "INTEGER";
  return fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({})){}", table, table_definition(layout, dialect()),
                     names_of(layout.key()), by_rowid ? "" : " WITHOUT ROWID");
}

std::unique_ptr<TableRows> open_table(Connection& connection, std::string table, const RowLayout& layout) {
  return std::make_unique<Table>(connection, std::move(table), layout);
}

}  // namespace elek::sqlite
