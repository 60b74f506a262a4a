#pragma once

#include "batch/table/kept_records.h"
#include "ledger/quarantine/envelopes.h"
#include "ledger/quarantine/quarantine.h"
#include "results/quarantine_filter.h"
#include "spec/pipeline.h"

namespace elek {

// The entries of the quarantine that a filter picks, batch by batch.
class Selection {
 public:
  struct Batch {
    const TableSettings& table;
    const ledger::Batch& batch;
    KeptRecords& records;
    std::map<std::int64_t, ledger::Envelope> envelopes;  // if its rows were messages
  };

  // Throws a usage Error if the filter names something that does not exist.
  Selection(Transaction& transaction, const Pipeline& pipeline, const QuarantineFilter& filter);

  // In the order of their batches and lines. `visit` must not use the transaction.
  void for_each(const std::function<void(const Batch&, const ledger::Entry&)>& visit) const;
  [[nodiscard]] const std::vector<std::pair<const TableSettings*, ledger::Batch>>& batches() const {
    return batches_;
  }
  [[nodiscard]] const ledger::EntryFilter& entries() const { return entries_; }

 private:
  // False if no entry has it.
  bool keep_those_with(std::span<const std::string> key, std::span<const TableSettings* const> tables);

  Transaction& transaction_;
  std::vector<std::pair<const TableSettings*, ledger::Batch>> batches_;
  ledger::EntryFilter entries_;
};

}  // namespace elek
