#include "ledger/quarantine.h"

#include <array>

#include "base/interrupt.h"

namespace elek::ledger {

void QuarantineWriter::add(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw) {
  values_.insert(values_.end(),
                 {batch_id_, line, name_of(fate), "open", texts_.keep(reasons), Blob{texts_.keep(raw)}});
  bytes_ += reasons.size() + raw.size();
  ++written_;
  if (bytes_ > 256 * kibibyte) flush();
}

void QuarantineWriter::flush() {
  constexpr std::array<std::string_view, 6> columns{"batch_id", "line", "fate", "state", "reasons", "raw"};
  stop_if_interrupted();
  if (!values_.empty()) transaction_.insert("_elek_quarantine", columns, values_);
  values_.clear();
  texts_.clear();
  bytes_ = 0;
}

std::int64_t QuarantineWriter::finish() {
  flush();
  return written_;
}

void supersede_quarantine(Transaction& transaction, std::int64_t file_id, std::int64_t batch_id) {
  transaction.execute(
      "UPDATE _elek_quarantine SET state = 'superseded' WHERE state = 'open' AND "
      "batch_id IN (SELECT id FROM _elek_batches WHERE file_id = ? AND id <> ?)",
      {file_id, batch_id});
}

std::int64_t count_open_quarantine(Transaction& transaction, std::int64_t table_id) {
  return transaction.integer(
      "SELECT count(*) FROM _elek_quarantine WHERE state = 'open' AND "
      "batch_id IN (SELECT id FROM _elek_batches WHERE table_id = ?)",
      {table_id});
}

}  // namespace elek::ledger
