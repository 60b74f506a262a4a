#include "ledger/partitions.h"

#include <fmt/format.h>

namespace elek::ledger {
namespace {

std::int64_t next_epoch(Transaction& transaction, std::int64_t table_id) {
  return 1 + transaction.integer("SELECT max(epoch) FROM _elek_partitions WHERE table_id = ?", {table_id});
}

}  // namespace

Partitions read_partitions(Transaction& transaction, std::int64_t table_id, const std::string& topic,
                           std::optional<std::int32_t> only) {
  Partitions partitions;
  transaction.query(
      "SELECT number, topic_id, epoch, next_offset, arrived, active_at, recent FROM _elek_partitions "
      "WHERE table_id = ? AND topic = ?" +
          (only ? fmt::format(" AND number = {}", *only) : ""),
      {table_id, topic}, [&](SqlRow row) {
        const auto number = static_cast<std::int32_t>(row[0].integer());
        partitions[number] = {topic,
                              number,
                              row[1].text(),
                              row[2].integer(),
                              row[3].integer(),
                              row[4].maybe_integer(),
                              row[5].integer(),
                              row[6].text()};
      });
  return partitions;
}

void add_partition(Transaction& transaction, std::int64_t table_id, Partition& partition) {
  partition.epoch =
      transaction.integer("SELECT min(epoch) FROM _elek_partitions WHERE table_id = ? AND topic = ?",
                          {table_id, partition.topic});
  if (partition.epoch == 0) partition.epoch = next_epoch(transaction, table_id);
  transaction.execute("INSERT INTO _elek_partitions VALUES (?, ?, ?, ?, ?, ?, NULL, ?, '')",
                      {table_id, partition.topic, partition.number, partition.topic_id, partition.epoch,
                       partition.next, partition.active_at});
}

void move_partition(Transaction& transaction, std::int64_t table_id, const Partition& partition) {
  transaction.execute(
      "UPDATE _elek_partitions SET topic_id = ?, epoch = ?, next_offset = ?, arrived = ?, active_at = ?, "
      "recent = ? "
      "WHERE table_id = ? AND topic = ? AND number = ?",
      {partition.topic_id, partition.epoch, partition.next, partition.arrived, partition.active_at,
       partition.recent, table_id, partition.topic, partition.number});
}

std::string Range::batch_name() const { return fmt::format("{}/{}/{}", topic, partition, first); }

void add_range(Transaction& transaction, std::int64_t batch_id, const Range& range) {
  transaction.execute("INSERT INTO _elek_ranges VALUES (?, ?, ?, ?, ?, ?)",
                      {batch_id, range.topic, range.partition, range.topic_id, range.first, range.next});
}

std::vector<Range> read_ranges(Transaction& transaction, std::int64_t batch_id) {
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

void skip_ranges(Transaction& transaction, const Batch& batch) {
  const std::int64_t epoch = next_epoch(transaction, batch.table_id);
  for (const Range& range : read_ranges(transaction, batch.id)) {
    Partition partition =
        read_partitions(transaction, batch.table_id, range.topic, range.partition).at(range.partition);
    if (range.topic_id != partition.topic_id || range.next < partition.next) partition.epoch = epoch;
    partition.topic_id = range.topic_id;
    partition.next = range.next;
    partition.recent.clear();
    move_partition(transaction, batch.table_id, partition);
  }
  transaction.execute("DELETE FROM _elek_partitions WHERE table_id = ? AND next_offset < 0",
                      {batch.table_id});
}

std::string group_of(Transaction& transaction, std::int64_t table_id) {
  std::string name;
  transaction.query("SELECT name FROM _elek_groups WHERE table_id = ?", {table_id},
                    [&](SqlRow row) { name = row[0].text(); });
  return name;
}

void name_group(Transaction& transaction, std::int64_t table_id, const std::string& name) {
  transaction.execute("INSERT INTO _elek_groups VALUES (?, ?)", {table_id, name});
}

}  // namespace elek::ledger
