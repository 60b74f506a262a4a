#include "commands/replay/replay.h"

#include <fmt/format.h>
#include "batch/gate/witness.h"
#include "batch/loading/second_tries.h"
#include "commands/replay/edits.h"
#include "commands/replay/selection.h"
#include "ledger/totals.h"

namespace elek {

void replay(Run& run, const QuarantineFilter& filter, const std::string& fixed, bool overwrite) {
  Report& report = run.session.report;
  auto transaction = run.store->read();
  const Selection selection(*transaction, run.pipeline, filter);
  transaction.reset();
  if (!fixed.empty()) take_edits(run, fixed);
  ledger::EntryFilter entries = selection.entries();
  entries.state = "open";
  if (!fixed.empty()) entries.fixed_in = run.id;
  const bool is_asked_for = !fixed.empty() || !filter.batch.empty() || !filter.ids.empty();

  for (const LoadedTable& table : run.tables) {
    std::vector<ledger::Batch> batches;
    for (const auto& [owner, batch] : selection.batches()) {
      if (owner != &table.settings) continue;
      if (batch.set_aside && !is_asked_for) {
        report.warn(
            fmt::format("{} was sent to quarantine for mending, so it takes --fixed or --batch", batch.name));
      } else {
        batches.push_back(batch);
      }
    }
    TableLoader& loader = run.loader_for(table);
    if (!batches.empty()) require_witness(*run.store->read(), table);
    judge_again(loader, loader.to.result, std::move(batches), entries,
                overwrite ? MergeScope::Rows::overwriting : MergeScope::Rows::retried);
    loader.report_validator();
    report.tables.back().open_quarantine = ledger::count_open_quarantine(*run.store->read(), table.entry.id);
  }
  run.publish();
}

}  // namespace elek
