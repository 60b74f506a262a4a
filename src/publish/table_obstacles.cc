#include "publish/table_obstacles.h"

#include <algorithm>

namespace elek {
namespace {

std::string obstacle_of(const TableSettings& sender, const ledger::TableOverview& known,
                        std::span<const ledger::Failure> failures) {
  const ledger::SourceEntry* source = known.source(sender.sender);
  if (source == nullptr) return "";
  std::string obstacle = source->wait;
  for (const ledger::Batch& batch : known.unfinished) {
    if (batch.source_id != source->id) continue;
    if (batch.state == "held" || batch.state == "halted") return "has a stopped batch";
    obstacle = "has unverified rows";
  }
  const auto is_its = [&](const ledger::Failure& failure) {
    return failure.is_of_source && failure.table == sender.name() && failure.sender == sender.sender;
  };
  return std::ranges::any_of(failures, is_its) ? "could not be loaded" : obstacle;
}

}  // namespace

std::string obstacle_of_sources(const TableSettings& table, const ledger::TableOverview& known,
                                std::span<const ledger::Failure> failures) {
  if (table.copy && !table.copy->change.empty()) return table.name() + " is held, as its source has changed";
  for (const TableSettings* sender : senders_of(table))
    if (const std::string obstacle = obstacle_of(*sender, known, failures);
        !obstacle.empty() && !sender->is_optional)
      return sender->label() + ' ' + obstacle;
  return known.standing.wait.empty() ? "" : table.name() + ' ' + known.standing.wait;
}

Micros arrival_of_senders(const TableSettings& table, const ledger::TableOverview& known, Micros fastest) {
  Micros slowest = fastest;
  for (const TableSettings* sender : senders_of(table))
    if (const ledger::SourceEntry* source = known.source(sender->sender);
        source != nullptr && !sender->is_optional)
      slowest = std::min(slowest, source->arrived.value_or(slowest));
  const Period period = table.subject.window.value().every;
  const Micros start = period_start(fastest, period);
  return std::max(slowest, fastest - (start - period_start(start - 1, period)));
}

}  // namespace elek
