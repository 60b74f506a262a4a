#include "commands/load/renewal.h"

#include <ranges>

#include "batch/loading/preparation.h"
#include "commands/open_pipeline.h"
#include "spec/selection.h"

namespace elek {
namespace {

bool fits_now(Run& run, const std::string& table) try {
  verify_table(*run.store->read(), run.pipeline.table(table));
  return true;
} catch (const Error& error) {
  if (error.kind() == ErrorKind::interrupted) throw;
  return false;
}

}  // namespace

std::optional<Pipeline> Renewal::look_at_databases(Run& run) {
  if (run.pipeline.databases.empty()) return std::nullopt;
  const Micros start = steady_now();
  std::optional<Pipeline> pipeline;
  try {
    const ledger::Copies known = ledger::read_copies(*run.store->read());
    pipeline = reopen_(known);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
  }
  looked_at_ = steady_now();
  look_took_ = looked_at_ - start;
  // Tables that are known tell of their source's outage by themselves.
  const auto has_recovered = [&](const std::string& name) {
    return !std::ranges::contains(std::views::keys(pipeline->unreadable), name);
  };
  if (pipeline && copies_in(*pipeline) == copies_in(run.pipeline) &&
      std::ranges::none_of(std::views::keys(run.pipeline.unreadable), has_recovered))
    pipeline.reset();
  return pipeline;
}

std::optional<Pipeline> Renewal::look(Run& run) {
  if (!run.fitted.errors.empty() && refits_.take() &&
      std::ranges::any_of(std::views::keys(run.fitted.errors),
                          [&](const std::string& table) { return fits_now(run, table); }))
    return run.pipeline;
  const bool may_have_changed = std::ranges::any_of(run.session.report.tables, [](const TableReport& table) {
    return table.error && table.error->kind() != ErrorKind::input;
  });
  // The catalogue gets at most a tenth of the time.
  const Micros pause = std::max((may_have_changed ? 1 : 5) * run.pipeline.pace.poll_every, 9 * look_took_);
  return steady_now() - looked_at_ >= pause ? look_at_databases(run) : std::nullopt;
}

void Renewal::carry_over(const Pipeline& pipeline, Report& report) {
  std::erase_if(report.tables, [&](const TableReport& table) {
    const TableSettings* settings = table_behind(pipeline, table.name);
    return settings == nullptr || table.senders.empty() != settings->sender.empty();
  });
  report.advice.clear();
  report.listings.clear();
  for (TableReport& table : report.tables) {
    for (TableReport& source : table.sources()) {
      source.error.reset();
      source.holds.clear();
      source.counts.received -= std::exchange(source.counts[Fate::halted], 0);
    }
  }
}

}  // namespace elek
