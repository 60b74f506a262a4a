#include "replay/replay.h"

#include <fmt/format.h>
#include "load/rejudge.h"
#include "publish/publish.h"
#include "replay/edits.h"
#include "replay/selection.h"

namespace elek {

void replay(Run& run, const QuarantineFilter& filter, const std::string& fixed, bool overwrite) {
  Report& report = run.session.report;
  auto transaction = run.store->read();
  const Selection selection(*transaction, run.pipeline, filter);
  transaction.reset();
  if (!fixed.empty()) take_edits(run, fixed);
  const std::string condition =
      selection.condition() + (fixed.empty() ? "" : fmt::format(" AND fixed_in = {}", run.id));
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
    ValidatorLink validator(table.settings);
    TableReport& result = run.report_on(table);
    Rejudge(*run.store, table, validator.screen(), run.session, result)
        .run(std::move(batches), condition, overwrite);
    validator.close(*run.store, table, report, result);
    result.open_quarantine = ledger::count_open_quarantine(*run.store->read(), table.entry.id);
  }
  publish(*run.store, run.pipeline, run.id, report);
}

}  // namespace elek
