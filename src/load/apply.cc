#include "load/apply.h"

#include <numeric>
#include "ledger/changes.h"

namespace elek {

Merged apply_intake(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch,
                    Intake& intake, const Sifted& sifted, MergeScope scope, Session& session) {
  scope.some_come_later = sifted.quarantined + sifted.unverified != 0 ||
                          scope.last_line != MergeScope::no_end || !scope.is_whole_file;
  ledger::QuarantineWriter quarantine(transaction, batch.id, !scope.is_whole_file || scope.first_line != 0);
  Merged merged = Merger(transaction, table, batch, intake, quarantine, session, scope)
                      .run(sifted.received - sifted.quarantined - sifted.unverified);
  Counts& counts = merged.counts;
  intake.for_each_rejected([&](const Intake::Rejected& row) {
    if (row.line < scope.first_line) return;
    ++counts[row.line > scope.last_line ? Fate::halted : row.fate];
    if (row.line > scope.last_line) return;
    quarantine.add(row.line, row.fate, row.reasons, row.raw);
    if (scope.on_kept) scope.on_kept(row.line, row.fate);
  });
  invariant(quarantine.finish() == counts.rejected() + counts[Fate::unverified],
            "every rejected row is in quarantine");
  counts.received =
      scope.first_line == 0 ? sifted.received : std::reduce(counts.fates.begin(), counts.fates.end());
  if (intake.numbers())
    ledger::note_numbers(transaction, batch.table_id, intake.numbers()->runs([&](std::int64_t line) {
      return scope.arrival_of ? scope.arrival_of(line) : batch.covers_until;
    }));
  ledger::note_changes(transaction, table.settings.subject.target, merged.touched);
  return merged;
}

}  // namespace elek
