#pragma once

#include "format/record_decoder.h"
#include "ledger/envelopes.h"
#include "ledger/quarantine.h"
#include "pipeline/pipeline.h"
#include "schema/quarantine_filter.h"

namespace elek {

// The entries of the quarantine that a filter picks, batch by batch.
class Selection {
 public:
  struct Source {
    const TableSettings& table;
    const ledger::Batch& batch;
    const ColumnNames& names;
    RecordDecoder& decoder;
    std::map<std::int64_t, ledger::Envelope> envelopes;  // if its rows were messages
  };

  // Throws a usage Error if the filter names something that does not exist.
  Selection(Transaction& transaction, const Pipeline& pipeline, const QuarantineFilter& filter);

  // In the order of their batches and lines. `visit` must not use the transaction.
  void for_each(const std::function<void(const Source&, const ledger::Entry&)>& visit) const;
  [[nodiscard]] const std::vector<std::pair<const TableSettings*, ledger::Batch>>& batches() const {
    return batches_;
  }
  // On _elek_quarantine, in SQL.
  [[nodiscard]] const std::string& condition() const { return condition_; }

 private:
  Transaction& transaction_;
  std::vector<std::pair<const TableSettings*, ledger::Batch>> batches_;
  std::string condition_;
};

}  // namespace elek
