#pragma once

#include "batch/group/deferred_ledger.h"
#include "batch/group/deferred_rows.h"

namespace elek {

// Defers the changes to one table, and new rows of the ledger. All is written before any statement runs that
// could see it. So it differs from the transaction within only in speed, and in when a refusal shows.
class DeferringTransaction final : public Transaction {
 public:
  // The table and the ledger each get `memory`. The arguments must outlive this.
  DeferringTransaction(Transaction& inner, std::string_view table, const RowLayout& layout,
                       std::size_t batches, std::size_t memory)
      : inner_(inner),
        table_(table),
        layout_(layout),
        rows_(inner.write_rows(table, layout), layout, memory),
        ledger_(inner, batches, memory) {}

  DeferredRows& rows() { return rows_; }

  std::unique_ptr<TableRows> write_rows(std::string_view table, const RowLayout& layout) override;
  void insert(std::string_view table, std::span<const std::string_view> columns, SqlRow values) override;
  void insert_row(std::string_view table, LedgerRow row) override { ledger_.insert(table, std::move(row)); }
  std::int64_t insert_numbered(std::string_view table, LedgerRow row) override {
    return ledger_.insert_numbered(table, std::move(row));
  }
  void update_numbered(std::string_view table, std::int64_t id, LedgerRow changes) override {
    ledger_.update_numbered(table, id, std::move(changes));
  }

  [[nodiscard]] const Dialect& dialect() const override { return inner_.dialect(); }
  void run(std::string_view sql, SqlRow parameters, const OnRow& on_row) override {
    flushed().run(sql, parameters, on_row);
  }
  std::vector<std::string> outlines(std::span<const std::string> tables) override {
    return inner_.outlines(tables);
  }
  void verify_layout(std::string_view table, const RowLayout& layout,
                     std::span<const std::string> widened) override {
    inner_.verify_layout(table, layout, widened);
  }
  TableShape describe(std::string_view table) override { return inner_.describe(table); }
  void create_table(std::string_view table, const RowLayout& layout) override {
    flushed().create_table(table, layout);
  }
  void rebuild_table(std::string_view table, const RowLayout& layout) override {
    flushed().rebuild_table(table, layout);
  }
  void widen_column(std::string_view table, const Column& column) override {
    flushed().widen_column(table, column);
  }
  void rename_column(std::string_view table, std::string_view from, std::string_view to) override {
    flushed().rename_column(table, from, to);
  }
  void create_index(std::string_view table, std::span<const Column> columns) override {
    flushed().create_index(table, columns);
  }
  bool has_table(std::string_view table) override { return inner_.has_table(table); }
  std::vector<std::int64_t> reserve_ids(std::string_view table, std::size_t count) override {
    return flushed().reserve_ids(table, count);
  }
  void allow_updates(std::string_view table) override { flushed().allow_updates(table); }
  void lock_ledger() override { inner_.lock_ledger(); }
  bool try_lock_exports() override { return inner_.try_lock_exports(); }
  std::expected<void, std::string> run_guarded(std::string_view sql, Micros time_limit,
                                               const OnRow& on_row) override {
    return flushed().run_guarded(sql, time_limit, on_row);
  }
  std::vector<StagedQuery::Tally> insert_counted(const std::string& table,
                                                 const StagedQuery& query) override {
    return flushed().insert_counted(table, query);
  }
  std::vector<Column> materialize(std::string_view name, std::string_view sql) override {
    return flushed().materialize(name, sql);
  }
  void reset_model(std::string_view table, std::span<const Column> columns) override {
    flushed().reset_model(table, columns);
  }
  void commit() override { flushed().commit(); }

 private:
  Transaction& flushed();

  Transaction& inner_;
  std::string_view table_;
  const RowLayout& layout_;
  DeferredRows rows_;
  DeferredLedger ledger_;
};

}  // namespace elek
