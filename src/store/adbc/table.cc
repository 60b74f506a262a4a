#include "store/adbc/table.h"

#include <ranges>

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "store/adbc/batches.h"

namespace elek::adbc {
namespace {

class Table final : public TableRows {
 public:
  Table(Transaction& transaction, Connection& connection, Staging& staging, std::string_view table,
        const RowLayout& layout, std::size_t block_bytes)
      : transaction_(transaction),
        connection_(connection),
        staging_(staging),
        name_(table),
        table_(transaction.dialect().table(table)),
        layout_(layout),
        block_bytes_(block_bytes) {}

  [[nodiscard]] std::size_t block_bytes() const override { return block_bytes_; }
  std::string vacant_until(std::string_view key) override {
    return next_stored_key(transaction_, table_, layout_, key);
  }

  void lookup(std::span<const std::string_view> keys,
              const std::function<void(std::size_t, const StoredRow&)>& found) override {
    if (keys.empty()) return;
    Buffer packed;
    const std::string block = staging_.put(batch_of_keys(keys));
    connection_.query(
        fmt::format("SELECT {}, t._elek_batch, t._elek_line, s._elek_line FROM {} AS t JOIN {} ON {}",
                    names_of(layout_.slots(), "t."), table_, block, same_key(layout_)),
        [&](SqlRow row) {
          pack_row(packed, row, layout_.slots());
          const SqlRow last = row.last(3);
          found(static_cast<std::size_t>(last[2].integer()),
                {packed.view(), last[0].integer(), last[1].integer()});
        });
  }

  void append(std::span<const StoredRow> rows) override {
    if (rows.empty()) return;
    const auto batch = batch_of(rows, layout_.slots());
    if (!shape_) shape_ = transaction_.describe(name_);
    // A driver may keep to itself why it refused a batch, where a statement says so.
    if (shape_->may_refuse_rows) return staging_.insert(table_, batch);
    // Only a batch with all of a table's columns, in their order, can go straight into it.
    std::vector<int> order;
    for (const TableShape::Column& column : shape_->columns)
      order.push_back(batch->schema()->GetFieldIndex(column.name));
    const auto ordered = batch->SelectColumns(order);
    if (!ordered.ok() || ordered.ValueUnsafe()->num_columns() != batch->num_columns())
      return staging_.insert(table_, batch);
    connection_.ingest_behind(name_, *ordered);
  }

  void replace(std::span<const StoredRow> rows) override {
    if (!rows.empty())
      connection_.query(update_from(table_, layout_, staging_.put(batch_of(rows, layout_.slots()))));
  }

  void remove(std::span<const std::string_view> keys) override {
    if (!keys.empty()) connection_.query(delete_using(table_, layout_, staging_.put(batch_of_keys(keys))));
  }

 private:
  // Each with its index as its line.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> batch_of_keys(
      std::span<const std::string_view> keys) const {
    std::vector<StoredRow> rows;
    rows.reserve(keys.size());
    for (const std::string_view key : keys) rows.push_back({key, 0, std::ssize(rows)});
    return batch_of(rows, layout_.key());
  }

  Transaction& transaction_;
  Connection& connection_;
  Staging& staging_;
  std::string name_;
  std::string table_;
  const RowLayout& layout_;
  std::size_t block_bytes_;
  std::optional<TableShape> shape_;
};

}  // namespace

std::unique_ptr<TableRows> open_table(Transaction& transaction, Connection& connection, Staging& staging,
                                      std::string_view table, const RowLayout& layout,
                                      std::size_t block_bytes) {
  return std::make_unique<Table>(transaction, connection, staging, table, layout, block_bytes);
}

}  // namespace elek::adbc
