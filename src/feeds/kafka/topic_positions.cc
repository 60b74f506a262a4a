#include "feeds/kafka/topic_positions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <ranges>

#include "base/text.h"
#include "batch/judging/sequence_numbers.h"
#include "ledger/publishing/changes.h"
#include "types/line.h"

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

void TopicPositions::refresh() {
  const auto transaction = to_.store.read();
  partitions = ledger::read_partitions(*transaction, to_.table.entry.source_id, topic_.address.topic);
  const std::vector<ledger::Batch> waiting =
      ledger::stopped_batches(*transaction, to_.table.entry.id, to_.table.entry.source_id);
  stopped = waiting.empty() ? std::nullopt : std::optional(waiting[0]);
  if (group.empty())
    group = topic_.group.empty() ? ledger::group_of(*transaction, to_.table.entry.source_id) : topic_.group;
}

// The store is read first, so that no other worker can have brought it past the ends that the broker tells.
void TopicPositions::survey() {
  refresh();
  if (!inspector_) inspector_ = module<kafka::Module>().inspector(topic_.address, false);
  const std::optional<kafka::Shape> found = inspector_->shape();
  if (!found) throw no_such_topic(topic_, partitions);
  shape = *found;
  const auto is_current = [&](const ledger::Partition& known) { return known.topic_id == shape.id; };
  if (!group.empty() && (partitions.size() >= shape.partitions.size() ||
                         !std::ranges::all_of(std::views::values(partitions), is_current))) {
    look_for_truncations();
    if (to_.table.settings.merge.on_change == OnChange::update && settings_reads_.due()) {
      const auto life = inspector_->tombstone_life();
      tombstone_life_ = life.value_or(tombstone_life_);
      if (!life)
        to_.session.report.warn(
            fmt::format("{}: the topic's settings cannot be read ({}), so deletes that compaction removes "
                        "unread would not be noticed; grant DescribeConfigs",
                        to_.table.settings.subject.name, life.error()));
      settings_reads_.wait();
    }
    return note_caught_up(shape);
  }
  enrol();
  survey();
}

// Only a change of leader can cut a log short, and give its offsets to other messages.
void TopicPositions::look_for_truncations() {
  std::map<std::int32_t, kafka::ReadMark> marks;
  for (const auto& [number, partition] : partitions) {
    const kafka::Shape::Bounds* bounds = bounds_of(shape, number);
    if (bounds == nullptr || partition.topic_id != shape.id || !partition.last ||
        partition.last->leader_epoch == bounds->leader_epoch)
      continue;
    const auto known = probed_.find(number);
    if (known == probed_.end() || known->second.last != partition.last ||
        known->second.leader_epoch != bounds->leader_epoch)
      marks[number] = {partition.last->offset, partition.last->leader_epoch, partition.next};
  }
  if (marks.empty()) return;
  const kafka::Offsets found = inspector_->truncations(marks);
  for (const std::int32_t number : std::views::keys(marks))
    probed_[number] = {*partitions.at(number).last, bounds_of(shape, number)->leader_epoch,
                       found.contains(number) ? std::optional(found.at(number)) : std::nullopt};
}

// A tombstone that is still unread was sent after the table last caught up.
bool TopicPositions::may_have_missed_deletes(const ledger::Partition& partition) const {
  return tombstone_life_ && partition.arrived && now() - partition.caught_up_at > *tombstone_life_;
}

bool TopicPositions::admit(std::int32_t number, const Messages& messages) {
  const ledger::Partition partition = partitions.at(number);
  // Where no offset is without its message, none can have been removed.
  if (std::ssize(messages.all()) < messages.next - messages.first && may_have_missed_deletes(partition)) {
    found_compacted_offsets_ = true;
    return false;
  }
  if (!partition.last || messages.all().empty() ||
      messages.all()[0].leader_epoch == partition.last->leader_epoch)
    return true;
  survey();
  return gap().ranges.empty();
}

void TopicPositions::note_caught_up(const kafka::Shape& ends) {
  if (!tombstone_life_ || stopped) return;
  std::unique_ptr<Transaction> transaction;
  for (auto& [number, partition] : partitions) {
    const kafka::Shape::Bounds* bounds = bounds_of(ends, number);
    const bool owes_nothing = !partition.arrived || (bounds != nullptr && partition.next >= bounds->end);
    if (!owes_nothing || ends.asked_at - partition.caught_up_at <= *tombstone_life_ / 100) continue;
    if (!transaction) transaction = to_.write();
    partition.caught_up_at = ends.asked_at;
    ledger::note_caught_up(*transaction, to_.table.entry.source_id, partition);
  }
  if (transaction) transaction->commit();
}

void TopicPositions::enrol() {
  const auto transaction = to_.write();
  if (ledger::group_of(*transaction, to_.table.entry.source_id).empty())
    ledger::name_group(*transaction, to_.table.entry.source_id,
                       new_group_name(to_.table.settings.subject.name));
  const ledger::Partitions known =
      ledger::read_partitions(*transaction, to_.table.entry.source_id, topic_.address.topic);
  for (const auto [index, bounds] : std::views::enumerate(shape.partitions)) {
    const auto number = static_cast<std::int32_t>(index);
    if (known.contains(number) || (!known.empty() && known.begin()->second.topic_id != shape.id)) continue;
    // All of a partition that was added later is owed to the table.
    const std::int64_t start = !known.empty() ? 0 : topic_.starts_at_end ? bounds.end : bounds.first;
    ledger::Partition partition{topic_.address.topic, number, shape.id, 0, start, {}, now()};
    ledger::add_partition(*transaction, to_.table.entry.source_id, partition);
  }
  transaction->commit();
}

void TopicPositions::pass_over(std::int32_t number, std::int64_t next) {
  const std::int64_t table_id = to_.table.entry.id;
  auto transaction = to_.write();
  ledger::Partition found =
      ledger::read_partitions(*transaction, to_.table.entry.source_id, topic_.address.topic, number)[number];
  if (found.stands_at(partitions.at(number)) &&
      ledger::stopped_batches(*transaction, table_id, to_.table.entry.source_id).empty()) {
    found.next = next;
    ledger::move_partition(*transaction, to_.table.entry.source_id, found);
    transaction->commit();
  }
  transaction.reset();
  refresh();
}

Gap TopicPositions::gap() const {
  constexpr std::size_t told_max = 5;
  Gap gap;
  std::vector<std::string> findings;
  for (const auto& [number, partition] : partitions) {
    const kafka::Shape::Bounds* bounds = bounds_of(shape, number);
    ledger::Range range{partition.topic, number, shape.id, partition.next,
                        bounds != nullptr ? bounds->first : -1};
    const auto probed = probed_.find(number);
    if (partition.topic_id != shape.id) {
      findings = {"the topic was deleted and made again, or the brokers are another cluster's"};
    } else if (bounds != nullptr && partition.next < bounds->first) {
      findings.push_back(fmt::format("offsets {} to {} of partition {} were deleted before they were read",
                                     partition.next, bounds->first - 1, number));
      // What a halted batch has written must not be read again.
      if (stopped && stopped->halted_at && stopped->name == range.batch_name())
        range.next = std::max(range.next, record_line(*stopped->halted_at) + 1);
    } else if (probed != probed_.end() && probed->second.last == partition.last &&
               probed->second.differs_from) {
      range.next = *probed->second.differs_from;
      findings.push_back(fmt::format(
          "partition {} was read up to offset {}, but has lost all from {} on with a change of its leader, "
          "so the table may have rows that the topic has not",
          number, partition.next, range.next));
    } else if (bounds != nullptr && partition.next > bounds->end) {
      findings.push_back(fmt::format("partition {} was read up to offset {}, and now ends at {}", number,
                                     partition.next, bounds->end));
      range.next = bounds->end;
    } else if (found_compacted_offsets_ && bounds != nullptr && partition.next < bounds->end &&
               may_have_missed_deletes(partition)) {
      range.next = partition.next;
      findings.push_back(
          fmt::format("partition {} was last read to its end at {}, longer ago than delete.retention.ms, "
                      "so compaction may have removed deletes before they were read",
                      number, utc_text(partition.caught_up_at)));
    } else {
      continue;
    }
    gap.ranges.push_back(std::move(range));
  }
  gap.message = fmt::to_string(fmt::join(std::views::take(findings, told_max), "; "));
  if (findings.size() > told_max) gap.message += fmt::format("; and {} more", findings.size() - told_max);
  return gap;
}

bool TopicPositions::has_reached(const kafka::Shape& ends) const {
  return std::ranges::all_of(partitions, [&](const auto& entry) {
    const kafka::Shape::Bounds* bounds = bounds_of(ends, entry.first);
    return bounds == nullptr || entry.second.topic_id != ends.id || entry.second.next >= bounds->end;
  });
}

kafka::Offsets TopicPositions::offsets() const {
  kafka::Offsets offsets;
  for (const auto& [number, partition] : partitions) offsets[number] = partition.next;
  return offsets;
}

bool TopicPositions::move_clock(Micros idle) {
  Micros fastest = earliest_moment;
  Micros slowest_active = latest_moment;
  Micros read_up_to = shape.asked_at;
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
                   to_.result);

  const Micros arrived = std::min(fastest, slowest_active);
  if (!settings.subject.window || arrived == earliest_moment) return false;
  const Micros closed_before = settings.subject.window->closed_before(to_.table.wall(arrived));
  if (closed_before_ >= closed_before) return false;
  const auto transaction = to_.write();
  to_.table.note_arrival(*transaction, to_.table.wall(arrived));
  transaction->commit();
  closed_before_ = closed_before;
  return true;
}

Error no_such_topic(const TopicSettings& topic, const ledger::Partitions& partitions) {
  return {partitions.empty() ? ErrorKind::usage : ErrorKind::unavailable,
          "the broker has no such topic",
          {"topic " + topic.address.topic},
          "check its name, or create it"};
}

TopicReport describe_topic(const TopicSettings& topic, const std::string& group,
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
