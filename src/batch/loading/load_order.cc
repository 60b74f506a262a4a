#include "batch/loading/load_order.h"

#include <deque>

#include <ranges>

#include <fmt/format.h>

namespace elek {
namespace {

constexpr Micros no_date = std::numeric_limits<Micros>::max();

bool is_dated(const TableLoader* table) { return table->settings.source->about().dated; }

// Until when the table's next batch needs its parents' batches.
Micros next_end(TableLoader* table) {
  return table->peek() != nullptr ? table->peek()->date_end.value_or(no_date) : no_date;
}

void load_before(TableLoader& table, Micros date);

// Returns whether the table may go on.
bool load_parents(TableLoader& table, Micros end) {
  for (TableLoader* parent : table.parents) {
    const std::int64_t before = parent->to.result.batches.committed;
    load_before(*parent, end);
    if (!(is_dated(&table) && is_dated(parent)) && parent->settings.merge.replace == Replace::table &&
        parent->to.result.batches.committed > before + 1)
      table.to.session.report.warn(
          fmt::format("{} is judged against the last of several snapshots of {}; with {{date}} in the "
                      "files of both, each day meets its own",
                      table.settings.subject.name, parent->settings.subject.name));
  }
  if (waits_for_a_parent(table)) table.stop();
  return !table.is_stopped();
}

// Loads the batches that have no date, or one before this.
void load_before(TableLoader& table, Micros date) {
  const auto is_due = [&](const PendingBatch* batch) {
    return batch != nullptr && batch->entry.file_date.value_or(earliest_moment) < date;
  };
  // Without dates, all of the parents is needed, and the source is not troubled before they are in.
  const bool dated = is_dated(&table);
  if (!dated && !table.queue.is_through() && !table.is_stopped() && !load_parents(table, no_date)) return;
  while (is_due(table.peek()) && (!dated || load_parents(table, next_end(&table))))
    table.write_some(table.parents.empty() ? date : std::min(date, next_end(&table)));
}

}  // namespace

void load_tables(std::span<TableLoader* const> tables) {
  // Children look first, so that what their parents see covers all that they refer to.
  std::vector<TableLoader*> children;
  std::ranges::copy_if(tables, std::back_inserter(children),
                       [](TableLoader* table) { return !table->parents.empty(); });
  for (TableLoader* table : std::views::reverse(children)) table->begin_pass();
  for (TableLoader* table : tables)
    if (table->parents.empty()) table->begin_pass();
  for (TableLoader* table : tables) table->retry_unverified();

  // A history is quickest to keep if its senders take turns by date.
  std::ranges::copy_if(tables, std::back_inserter(children), [](TableLoader* table) {
    return table->parents.empty() && table->settings.history && table->to.table.entry.is_shared;
  });
  std::erase_if(children, std::not_fn(is_dated));
  while (!children.empty()) {
    TableLoader* earliest = std::ranges::min(children, {}, next_end);
    if (next_end(earliest) == no_date) break;
    load_before(*earliest, next_end(earliest));
  }
  for (TableLoader* table : tables) {
    load_before(*table, no_date);
    table->end_pass();
  }
}

bool waits_for_a_parent(const TableLoader& table) {
  const auto behind = std::ranges::find_if(table.parents, [](const TableLoader* parent) {
    return parent->is_behind() && !parent->settings.is_optional;
  });
  if (behind != table.parents.end())
    table.to.session.report.warn(fmt::format("{} waits until all of its parent {} is loaded",
                                             table.settings.label(), (*behind)->settings.label()));
  return behind != table.parents.end();
}

TableLoader& add_loader(std::deque<TableLoader>& others, Destination to, const FeedOptions& options) {
  std::vector<TableLoader*> parents;
  for (TableLoader& other : others)
    if (std::ranges::contains(to.table.settings.parents, other.settings.subject.name, &Parent::name))
      parents.push_back(&other);
  return others.emplace_back(to, options, std::move(parents));
}

}  // namespace elek
