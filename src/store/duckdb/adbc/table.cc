#include "store/duckdb/adbc/table.h"

#include <ranges>

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "store/duckdb/adbc/batches.h"
#include "store/range_lookup.h"

namespace elek::adbc {
namespace {

class Table final : public TableRows {
 public:
  Table(Transaction& transaction, Connection& connection, Staging& staging, std::string_view table,
        const RowLayout& layout, std::size_t block_bytes, std::size_t& updated_cells)
      : transaction_(transaction),
        connection_(connection),
        staging_(staging),
        name_(table),
        table_(transaction.dialect().table(table)),
        layout_(layout),
        block_bytes_(block_bytes),
        updated_cells_(updated_cells) {}

  [[nodiscard]] std::size_t block_bytes() const override { return block_bytes_; }
  std::string empty_until(std::string_view key) override {
    if (has_uuids()) return std::string(key);
    return next_stored_key(transaction_, table_, layout_, key);
  }

  void lookup(std::span<const std::string_view> keys, const Found& found) override {
    const bool has_own_order =
        has_uuids() || std::ranges::any_of(shape_.columns, &TableShape::Column::has_own_equality);
    return has_own_order ? seek(keys, found) : ranges_.lookup(keys, found);
  }

  void lookup_starts(std::span<const std::string_view> starts, bool only_last, const Found& found) override {
    seek_by(layout_.key().first(layout_.key().size() - 1),
            only_last ? fmt::format(" QUALIFY {0} = max({0}) OVER (PARTITION BY s._elek_line)",
                                    names_of(layout_.key().last(1), "t."))
                      : "",
            starts, found);
  }

  void append(std::span<const StoredRow> rows) override {
    if (rows.empty()) return;
    const auto batch = batch_of(rows, layout_.slots());
    if (!takes_batches_as_they_are()) return staging_.insert(table_, batch);
    std::vector<int> order;
    order.reserve(shape_.columns.size());
    for (const TableShape::Column& column : shape_.columns)
      order.push_back(batch->schema()->GetFieldIndex(column.name));
    const auto ordered = batch->SelectColumns(order);
    if (!ordered.ok()) return staging_.insert(table_, batch);
    staging_.append(name_, *ordered);
  }

  void replace(std::span<const StoredRow> rows) override {
    if (rows.empty()) return;
    // DuckDB 1.5.1 can crash at the commit of thousands of scattered updates when it is short of memory. It
    // does not for deletes and inserts, which it can also spill.
    constexpr std::size_t updated_cells_max = 256;
    updated_cells_ += rows.size() * shape_.columns.size();
    if (!takes_batches_as_they_are() || updated_cells_ <= updated_cells_max)
      return connection_.query(update_from(table_, layout_, staging_.put(batch_of(rows, layout_.slots()))));
    std::vector<std::string_view> keys(rows.size());
    std::ranges::transform(rows, keys.begin(), &StoredRow::packed);
    remove(keys);
    append(rows);
  }

  void remove(std::span<const std::string_view> keys) override {
    if (!keys.empty())
      connection_.query(delete_using(table_, layout_, staging_.put(batch_of_keys(keys, layout_.key()))));
  }

 private:
  [[nodiscard]] bool has_uuids() const {
    return std::ranges::any_of(shape_.columns, &TableShape::Column::is_uuid);
  }

  void seek(std::span<const std::string_view> keys, const Found& found) {
    seek_by(layout_.key(), "", keys, found);
  }

  void seek_by(Slots key, std::string_view ending, std::span<const std::string_view> keys,
               const Found& found) {
    if (keys.empty()) return;
    const std::string block = staging_.put(batch_of_keys(keys, key));
    connection_.query_batches(
        fmt::format("SELECT {}, t._elek_batch, t._elek_line, s._elek_line FROM {} AS t JOIN {} ON {}{}",
                    names_of(layout_.slots(), "t."), table_, block, same_text_key(key), ending),
        [&](const arrow::RecordBatch& batch) {
          visit_packed(batch, layout_.slots(), [&](std::string_view packed, SqlRow rest) {
            found(static_cast<std::size_t>(rest[2].integer()),
                  {packed, rest[0].integer(), rest[1].integer()});
          });
        });
  }

  void scan(const std::string& condition, std::size_t limit,
            const std::function<void(const StoredRow&)>& visit) {
    connection_.query_batches(fmt::format("SELECT {}, _elek_batch, _elek_line FROM {} WHERE {} LIMIT {}",
                                          names_of(layout_.slots()), table_, condition, limit),
                              [&](const arrow::RecordBatch& batch) {
                                visit_packed(batch, layout_.slots(),
                                             [&](std::string_view packed, SqlRow rest) {
                                               visit({packed, rest[0].integer(), rest[1].integer()});
                                             });
                              });
  }

  // A driver may keep to itself why it refused a batch, where a statement says so.
  [[nodiscard]] bool takes_batches_as_they_are() const {
    return !shape_.may_refuse_rows && shape_.columns.size() == layout_.slots().size() + 2 && !has_uuids();
  }

  // What is sought in a column of UUIDs may be any text.
  [[nodiscard]] std::string same_text_key(Slots key) const {
    std::string condition = same_key(key);
    for (const RowLayout::Slot& slot : key)
      if (const TableShape::Column* declared = shape_.find(slot.column.name);
          declared != nullptr && declared->is_uuid)
        condition = replace_all(condition, "t." + quote_name(slot.column.name),
                                fmt::format("CAST(t.{} AS VARCHAR)", quote_name(slot.column.name)));
    return condition;
  }

  // Each with its index as its line.
  static std::shared_ptr<arrow::RecordBatch> batch_of_keys(std::span<const std::string_view> keys,
                                                           Slots slots) {
    std::vector<StoredRow> rows;
    rows.reserve(keys.size());
    for (const std::string_view key : keys) rows.push_back({key, 0, std::ssize(rows)});
    return batch_of(rows, slots);
  }

  Transaction& transaction_;
  Connection& connection_;
  Staging& staging_;
  std::string name_;
  std::string table_;
  const RowLayout& layout_;
  std::size_t block_bytes_;
  std::size_t& updated_cells_;
  TableShape shape_ = transaction_.describe(name_);
  RangeLookup ranges_{transaction_.dialect(),
                      layout_,
                      {std::bind_front(&Table::scan, this), std::bind_front(&Table::seek, this)}};
};

}  // namespace

std::unique_ptr<TableRows> open_table(Transaction& transaction, Connection& connection, Staging& staging,
                                      std::string_view table, const RowLayout& layout,
                                      std::size_t block_bytes, std::size_t& updated_cells) {
  return std::make_unique<Table>(transaction, connection, staging, table, layout, block_bytes, updated_cells);
}

}  // namespace elek::adbc
