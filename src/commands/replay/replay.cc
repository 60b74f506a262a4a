#include "commands/replay/replay.h"

#include <fmt/format.h>
#include "batch/gate/witness.h"
#include "batch/loading/second_tries.h"
#include "commands/replay/edits.h"
#include "commands/replay/selection.h"
#include "ledger/totals.h"

namespace elek {

void replay(Run& run, const QuarantineFilter& filter, const Edits& edits, bool overwrite) {
  const std::string& fixed = edits.file;
  Report& report = run.session.report;
  auto transaction = run.store->read();
  const Selection selection(*transaction, run.pipeline, filter);
  transaction.reset();
  if (!fixed.empty()) take_edits(run, edits);
  ledger::EntryFilter entries = selection.entries();
  entries.state = "open";
  if (!fixed.empty()) entries.fixed_in = run.id;
  const bool is_asked_for =
      !fixed.empty() || !filter.batch.empty() || !filter.ids.empty() || !filter.key.empty();

  for (const LoadedTable& table : run.tables) {
    if (table.settings.pick != Pick::yes) continue;
    std::map<const LoadedTable*, std::vector<ledger::Batch>> batches;  // by sender
    for (const auto& [owner, batch] : selection.batches()) {
      if (owner != &table.settings) continue;
      if (table.sender_of(batch) == nullptr) {
        report.warn(fmt::format("{} is not judged again, as its sender has left the pipeline", batch.name));
      } else if (batch.set_aside && !is_asked_for) {
        report.warn(
            fmt::format("{} was sent to quarantine for mending, so it takes --fixed or --batch", batch.name));
      } else {
        batches[table.sender_of(batch)].push_back(batch);
      }
    }
    if (!batches.empty()) require_witness(*run.store->read(), table);
    for (const LoadedTable* sender : senders_of(table)) {
      TableLoader& loader = run.loader_for(*sender);
      judge_again(loader, loader.to.result, std::move(batches[sender]), entries,
                  overwrite ? MergeScope::Rows::overwriting : MergeScope::Rows::retried);
      loader.report_validator();
    }
    run.report_for(table.settings).open_quarantine =
        ledger::count_open_quarantine(*run.store->read(), table.entry.id);
  }
  run.publish();
}

}  // namespace elek
