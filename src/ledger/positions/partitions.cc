#include "ledger/positions/partitions.h"

#include <fmt/format.h>

namespace elek::ledger {
namespace {

std::int64_t next_epoch(LedgerPort& transaction, SourceId source_id) {
  return 1 + transaction.integer("SELECT max(epoch) FROM _elek_partitions WHERE source_id = ?", {source_id});
}

}  // namespace

Partitions read_partitions(LedgerPort& transaction, SourceId source_id, const std::string& topic,
                           std::optional<std::int32_t> only) {
  Partitions partitions;
  transaction.query("SELECT * FROM _elek_partitions WHERE source_id = ? AND topic = ?" +
                        (only ? fmt::format(" AND number = {}", *only) : ""),
                    {source_id, topic}, [&](SqlRow row) {
                      const auto number = static_cast<std::int32_t>(row[2].integer());
                      Partition& partition = partitions[number] = {topic,
                                                                   number,
                                                                   row[3].text(),
                                                                   row[4].integer(),
                                                                   row[5].integer(),
                                                                   row[6].maybe_integer(),
                                                                   row[7].integer(),
                                                                   row[8].text()};
                      if (!row[9].is_null())
                        partition.last = {row[9].integer(), static_cast<std::int32_t>(row[10].integer())};
                      partition.caught_up_at = row[11].integer();
                    });
  return partitions;
}

void add_partition(LedgerPort& transaction, SourceId source_id, Partition& partition) {
  partition.epoch =
      transaction.integer("SELECT min(epoch) FROM _elek_partitions WHERE source_id = ? AND topic = ?",
                          {source_id, partition.topic});
  if (partition.epoch == 0) partition.epoch = next_epoch(transaction, source_id);
  transaction.execute("INSERT INTO _elek_partitions VALUES (?, ?, ?, ?, ?, ?, NULL, ?, '', NULL, NULL, ?)",
                      {source_id, partition.topic, partition.number, partition.topic_id, partition.epoch,
                       partition.next, partition.active_at, partition.active_at});
}

void move_partition(LedgerPort& transaction, SourceId source_id, const Partition& partition) {
  transaction.execute(
      "UPDATE _elek_partitions SET topic_id = ?, epoch = ?, next_offset = ?, arrived = ?, active_at = ?, "
      "recent = ?, last_offset = ?, leader_epoch = ? "
      "WHERE source_id = ? AND topic = ? AND number = ?",
      {partition.topic_id, partition.epoch, partition.next, partition.arrived, partition.active_at,
       partition.recent, partition.last ? partition.last->offset : SqlValue(),
       partition.last ? partition.last->leader_epoch : SqlValue(), source_id, partition.topic,
       partition.number});
}

void note_caught_up(LedgerPort& transaction, SourceId source_id, const Partition& partition) {
  transaction.execute(
      "UPDATE _elek_partitions SET caught_up_at = ? WHERE source_id = ? AND topic = ? AND number = ?",
      {partition.caught_up_at, source_id, partition.topic, partition.number});
}

std::string Range::batch_name() const { return fmt::format("{}/{}/{}", topic, partition, first); }

void add_range(LedgerPort& transaction, std::int64_t batch_id, const Range& range) {
  transaction.execute("INSERT INTO _elek_ranges VALUES (?, ?, ?, ?, ?, ?)",
                      {batch_id, range.topic, range.partition, range.topic_id, range.first, range.next});
}

std::vector<Range> read_ranges(LedgerPort& transaction, std::int64_t batch_id) {
  std::vector<Range> ranges;
  transaction.query(
      "SELECT topic, number, topic_id, first_offset, next_offset FROM _elek_ranges WHERE batch_id = ? ORDER "
      "BY number",
      {batch_id}, [&](SqlRow row) {
        ranges.push_back({row[0].text(), static_cast<std::int32_t>(row[1].integer()), row[2].text(),
                          row[3].integer(), row[4].integer()});
      });
  return ranges;
}

void skip_ranges(LedgerPort& transaction, const Batch& batch) {
  const std::int64_t epoch = next_epoch(transaction, batch.source_id);
  for (const Range& range : read_ranges(transaction, batch.id)) {
    Partition partition =
        read_partitions(transaction, batch.source_id, range.topic, range.partition).at(range.partition);
    if (range.topic_id != partition.topic_id || range.next < partition.next) partition.epoch = epoch;
    partition.topic_id = range.topic_id;
    partition.next = range.next;
    partition.recent.clear();
    partition.last.reset();
    partition.caught_up_at = now();
    move_partition(transaction, batch.source_id, partition);
    note_caught_up(transaction, batch.source_id, partition);
  }
  transaction.execute("DELETE FROM _elek_partitions WHERE source_id = ? AND next_offset < 0",
                      {batch.source_id});
}

std::string group_of(LedgerPort& transaction, SourceId source_id) {
  return transaction.text("SELECT consumer_group FROM _elek_sources WHERE id = ?", {source_id});
}

void name_group(LedgerPort& transaction, SourceId source_id, const std::string& name) {
  transaction.execute("UPDATE _elek_sources SET consumer_group = ? WHERE id = ?", {name, source_id});
}

}  // namespace elek::ledger
