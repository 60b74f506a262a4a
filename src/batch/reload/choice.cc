#include "batch/reload/choice.h"

#include <ranges>

#include "batch/loading/second_tries.h"
#include "ledger/quarantine/reloaded.h"

namespace elek {
namespace {

std::optional<Obstacle> obstacle_in_ledger(Transaction& transaction, const LoadedTable& sender,
                                           const ledger::Batch& batch) {
  if (batch.halted_at) return Obstacle::halted;
  if (batch.kind != sender.settings.source->about().kind) return Obstacle::gone;
  if (batch.file_id != 0 &&
      ledger::file_position(transaction, batch.source_id, batch.name).settled_id != batch.id)
    return Obstacle::earlier_version;
  if (std::ranges::contains(ledger::decisions_on(transaction, batch), "release to quarantine",
                            &ledger::Decision::action) ||
      ledger::has_purged_edits(transaction, sender.settings.subject.target, batch.id))
    return Obstacle::mended_by_hand;
  return std::nullopt;
}

}  // namespace

ReloadChoice choose_reloaded(Transaction& transaction, const LoadedTable& sender, const Interval& interval,
                             const std::function<bool(const ledger::Batch&)>& is_there) {
  const TableSettings& settings = sender.settings;
  const Zone zone = settings.subject.window ? settings.subject.window->given_zone : Zone{};
  std::vector<ledger::Batch> all = ledger::batches_of_table(transaction, sender.entry.id);
  std::erase_if(all, [&](const ledger::Batch& batch) {
    return batch.source_id != sender.entry.source_id || !batch.was_merged() || batch.is_undone();
  });
  sort_by_arrival(all);
  ReloadChoice choice;
  for (ledger::Batch& batch : std::views::reverse(all)) {
    const bool is_asked_for = !interval.given() || (batch.file_date && interval.has(*batch.file_date, zone));
    std::optional<Obstacle> obstacle =
        is_asked_for ? obstacle_in_ledger(transaction, sender, batch) : std::nullopt;
    // The last snapshot may have repeated this one's rows, and so has made them its own.
    if (!obstacle && settings.merge.replace == Replace::table && choice.last_unread && choice.batches.empty())
      obstacle = Obstacle::before_a_snapshot;
    if (!obstacle && is_asked_for && !is_there(batch)) obstacle = Obstacle::gone;
    if (is_asked_for && obstacle) choice.left[batch.id] = *obstacle;
    if (is_asked_for && !obstacle) {
      choice.batches.push_back(std::move(batch));
    } else if (!choice.last_unread) {
      choice.last_unread = std::move(batch);
    }
  }
  std::ranges::reverse(choice.batches);
  return choice;
}

}  // namespace elek
