#include "stream/topic_watch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <ranges>

#include "base/text.h"
#include "ledger/changes.h"

namespace elek {
namespace {

const kafka::Shape::Bounds* bounds_of(const kafka::Shape& shape, std::int32_t partition) {
  return partition < std::ssize(shape.partitions) ? &shape.partitions[static_cast<std::size_t>(partition)]
                                                  : nullptr;
}

// Two stores that shared a group would each get only some of the partitions.
std::string new_group_name(const std::string& table) {
  return fmt::format("elek-{}-{:08x}", table, std::random_device()());
}

}  // namespace

void TopicWatch::refresh() {
  const auto transaction = to_.store.read();
  partitions = ledger::read_partitions(*transaction, to_.table.entry.id, topic_.address.topic);
  const std::vector<ledger::Batch> waiting = ledger::stopped_batches(*transaction, to_.table.entry.id);
  stopped = waiting.empty() ? std::nullopt : std::optional(waiting[0]);
  if (group.empty())
    group = topic_.group.empty() ? ledger::group_of(*transaction, to_.table.entry.id) : topic_.group;
}

// The store is read first, so that no other worker can have brought it past the ends that the broker tells.
void TopicWatch::survey() {
  refresh();
  surveyed_at_ = now();
  const std::optional<kafka::Shape> found = surveyor_.shape();
  if (!found)
    throw Error(partitions.empty() ? ErrorKind::usage : ErrorKind::unavailable,
                "the broker has no such topic", {"topic " + topic_.address.topic},
                "check its name, or create it");
  shape = *found;
  const auto is_current = [&](const ledger::Partition& known) { return known.topic_id == shape.id; };
  if (!group.empty() && (partitions.size() >= shape.partitions.size() ||
                         !std::ranges::all_of(std::views::values(partitions), is_current)))
    return;
  enrol();
  survey();
}

void TopicWatch::enrol() {
  const std::int64_t table_id = to_.table.entry.id;
  const auto transaction = to_.store.write_table(to_.table.settings.subject.target);
  if (ledger::group_of(*transaction, table_id).empty())
    ledger::name_group(*transaction, table_id, new_group_name(to_.table.settings.subject.name));
  const ledger::Partitions known = ledger::read_partitions(*transaction, table_id, topic_.address.topic);
  for (const auto [index, bounds] : std::views::enumerate(shape.partitions)) {
    const auto number = static_cast<std::int32_t>(index);
    if (known.contains(number) || (!known.empty() && known.begin()->second.topic_id != shape.id)) continue;
    // All of a partition that was added later is owed to the table.
    const std::int64_t start = !known.empty() ? 0 : topic_.starts_at_end ? bounds.end : bounds.first;
    ledger::Partition partition{topic_.address.topic, number, shape.id, 0, start, {}, now()};
    ledger::add_partition(*transaction, table_id, partition);
  }
  transaction->commit();
}

Gap TopicWatch::gap() const {
  constexpr std::size_t told_max = 5;
  Gap gap;
  std::vector<std::string> findings;
  for (const auto& [number, partition] : partitions) {
    const kafka::Shape::Bounds* bounds = bounds_of(shape, number);
    ledger::Range range{partition.topic, number, shape.id, partition.next,
                        bounds != nullptr ? bounds->first : -1};
    if (partition.topic_id != shape.id) {
      findings = {"the topic was deleted and made again, or the brokers are another cluster's"};
    } else if (bounds != nullptr && partition.next < bounds->first) {
      findings.push_back(fmt::format("offsets {} to {} of partition {} were deleted before they were read",
                                     partition.next, bounds->first - 1, number));
      // What a halted batch has written must not be read again.
      if (stopped && stopped->halted_at && stopped->name == range.batch_name())
        range.next = std::max(range.next, *stopped->halted_at + 1);
    } else if (bounds != nullptr && partition.next > bounds->end) {
      findings.push_back(fmt::format("partition {} was read up to offset {}, and now ends at {}", number,
                                     partition.next, bounds->end));
      range.next = bounds->end;
    } else {
      continue;
    }
    gap.ranges.push_back(std::move(range));
  }
  gap.message = fmt::to_string(fmt::join(std::views::take(findings, told_max), "; "));
  if (findings.size() > told_max) gap.message += fmt::format("; and {} more", findings.size() - told_max);
  return gap;
}

bool TopicWatch::has_reached(const kafka::Shape& ends) const {
  return std::ranges::all_of(partitions, [&](const auto& entry) {
    const kafka::Shape::Bounds* bounds = bounds_of(ends, entry.first);
    return bounds == nullptr || entry.second.topic_id != ends.id || entry.second.next >= bounds->end;
  });
}

kafka::Offsets TopicWatch::offsets() const {
  kafka::Offsets offsets;
  for (const auto& [number, partition] : partitions) offsets[number] = partition.next;
  return offsets;
}

bool TopicWatch::move_clock(Micros idle, TableReport& result) {
  Micros fastest = earliest_moment;
  Micros slowest_active = latest_moment;
  Micros read_up_to = surveyed_at_;
  for (const auto& [number, partition] : partitions) {
    const Micros arrived = partition.arrived.value_or(earliest_moment);
    const kafka::Shape::Bounds* bounds = bounds_of(shape, number);
    const bool behind = bounds != nullptr && partition.next < bounds->end;
    fastest = std::max(fastest, arrived);
    if (behind) read_up_to = std::min(read_up_to, arrived);
    if (behind || (idle != 0 && now() - partition.active_at < idle))
      slowest_active = std::min(slowest_active, arrived);
  }
  const TableSettings& settings = to_.table.settings;
  if (read_up_to != earliest_moment)
    report_overdue(to_.store, settings, to_.table.entry.id, to_.table.wall(read_up_to), to_.session.report,
                   result);

  const Micros arrived = std::min(fastest, slowest_active);
  if (!settings.subject.window || arrived == earliest_moment) return false;
  const Micros closed_before = settings.subject.window->closed_before(to_.table.wall(arrived));
  if (closed_before_ >= closed_before) return false;
  const auto transaction = to_.store.write_table(settings.subject.target);
  ledger::note_arrival(*transaction, settings.subject.target, to_.table.wall(arrived));
  transaction->commit();
  closed_before_ = closed_before;
  return true;
}

TopicReport describe_topic(const TopicSource& topic, const std::string& group,
                           const ledger::Partitions& partitions, const kafka::Shape* shape) {
  TopicReport report{topic.address.topic, topic.group.empty() ? group : topic.group};
  if (shape == nullptr) {
    for (const auto& [number, partition] : partitions) report.partitions.push_back({number, partition.next});
    return report;
  }
  for (const auto [index, bounds] : std::views::enumerate(shape->partitions)) {
    const auto known = partitions.find(static_cast<std::int32_t>(index));
    const bool has_position = known != partitions.end() && known->second.topic_id == shape->id;
    const std::int64_t start = partitions.empty() && topic.starts_at_end ? bounds.end : bounds.first;
    report.partitions.push_back(
        {static_cast<std::int32_t>(index), has_position ? known->second.next : start, bounds.end});
  }
  return report;
}

}  // namespace elek
