#pragma once

#include "batch/group/deferred_ledger.h"
#include "batch/group/deferred_rows.h"
#include "store/forwarding_transaction.h"

namespace elek {

// Defers the changes to one table, and new rows of the ledger. All is written before any statement runs that
// could see it. So it differs from the transaction within only in speed, and in when a refusal shows.
class DeferringTransaction final : public ForwardingTransaction {
 public:
  // The table and the ledger each get `memory`. The arguments must outlive this.
  DeferringTransaction(Transaction& inner, std::string_view table, const RowLayout& layout,
                       std::size_t batches, std::size_t memory)
      : ForwardingTransaction(inner),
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

 private:
  Transaction& flushed() override;

  std::string_view table_;
  const RowLayout& layout_;
  DeferredRows rows_;
  DeferredLedger ledger_;
};

}  // namespace elek
