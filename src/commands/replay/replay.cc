#include "commands/replay/replay.h"

#include <fmt/format.h>
#include "commands/replay/edits.h"
#include "commands/replay/selection.h"
#include "ledger/sums.h"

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
    run.loader_for(table).replay(std::move(batches), entries, overwrite);
    report.tables.back().open_quarantine = ledger::count_open_quarantine(*run.store->read(), table.entry.id);
  }
  run.publish();
}

}  // namespace elek
