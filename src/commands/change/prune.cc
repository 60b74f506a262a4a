#include "commands/change/prune.h"

#include "ledger/past/journal.h"
#include "ledger/past/pruning.h"

namespace elek {
namespace {

void expire_journals(Transaction& transaction, const Run& run) {
  for (const LoadedTable& table : run.tables)
    ledger::expire_steps(transaction, table.entry.id, now() - table.settings.undo_for);
}

ledger::Pruned prune_all(Transaction& transaction, const Run& run, Micros older_than) {
  const Micros before = now() - older_than;
  ledger::Pruned pruned;
  std::vector<std::string> subjects;
  for (const LoadedTable& table : run.tables) {
    ledger::prune_table(transaction, table.entry.id, table.settings.subject.target,
                        table.settings.history.has_value(), before, pruned);
    subjects.push_back(table.settings.subject.name);
  }
  for (const ModelDefinition& model : run.pipeline.models) subjects.push_back(model.name);
  ledger::prune_runs(transaction, subjects, before, pruned);
  return pruned;
}

}  // namespace

void prune(Run& run, Micros older_than) {
  const auto transaction = run.store->write();
  expire_journals(*transaction, run);
  const ledger::Pruned pruned = prune_all(*transaction, run, older_than);
  transaction->commit();
  run.session.report.listings.push_back({"pruned",
                                         {"runs", "batches", "check_results", "quarantine_entries"},
                                         {{pruned.runs, pruned.batches, pruned.checks, pruned.entries}}});
  run.session.report.messages.emplace_back(
      "These are folded into totals. What is open, within undo_for or still needed is kept.");
}

void keep_retention(Transaction& transaction, const Run& run) {
  expire_journals(transaction, run);
  const std::optional<Micros> retention = run.pipeline.retention;
  // It may read whole tables, so it is not worth doing for a few minutes' worth.
  if (retention &&
      now() - ledger::pruned_at(transaction, run.tables[0].entry.id) >= std::min(*retention / 10, day))
    prune_all(transaction, run, *retention);
}

}  // namespace elek
