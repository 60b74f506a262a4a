#include "batch/privacy/quarantine_eraser.h"

#include "ledger/privacy/erasure.h"
#include "ledger/quarantine/envelopes.h"

namespace elek {
namespace {

// A blanked entry keeps the messages that quote only its other columns.
std::string reasons_without(std::string_view json, const ForgottenValues& values) {
  std::vector<Reason> reasons = reasons_from_json(json);
  for (Reason& reason : reasons)
    if (const auto column = values.input().sent.find(reason.column); !column || values.may_blank(column))
      reason.message = "(forgotten)";
  return to_json(reasons);
}

}  // namespace

std::int64_t erase_entries(LedgerPort& ledger, const LoadedTable& table, const ledger::Batch& batch,
                           const ForgottenValues& values, Screening::Depth depth) {
  std::vector<EntryFinder::Found> found = EntryFinder(table, batch, values, depth).find(ledger);
  std::erase_if(found, [](const EntryFinder::Found& entry) { return !entry.is_open; });
  if (found.empty()) return 0;
  Counts counts = batch.counts;
  for (const EntryFinder::Found& entry : found) {
    if (!entry.erases) {
      const std::string reasons = entry.row.empty() ? entry.reasons : reasons_without(entry.reasons, values);
      ledger::blank_entry(ledger, {.id = entry.id,
                                   .batch_id = batch.id,
                                   .line = entry.line,
                                   .reasons = reasons,
                                   .raw = entry.raw,
                                   .fixed = entry.fixed});
      continue;
    }
    ledger::erase_entry(ledger, batch.id, entry.id, entry.reasons);
    if (!entry.is_unverified || counts[Fate::unverified] == 0) continue;
    --counts[Fate::unverified];
    ++counts[Fate::stale];
  }
  ledger::purge_envelopes(ledger, batch);
  ledger::write_counts(ledger, batch, counts);
  ledger::write_reasons(ledger, batch.id, ledger::recount_reasons(ledger, batch));
  return std::ssize(found);
}

}  // namespace elek
