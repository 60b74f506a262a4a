#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ledger/batches.h"
#include "ledger/format.h"
#include "ledger/positions/files.h"
#include "ledger/positions/partitions.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/schema.h"
#include "ledger/totals.h"

namespace elek::ledger {
namespace {

using testing::ElementsAre;

class Ledger : public testing::Test {
 protected:
  Ledger() { prepare(*ledger); }

  Batch open(const std::string& name, const std::string& digest) {
    const FilePosition position = file_position(*ledger, source, name);
    Batch batch{.table_id = 1,
                .file_id = position.id != 0 ? position.id : add_file(*ledger, source, name),
                .name = name,
                .digest = digest,
                .source_id = source};
    open_batch(*ledger, position.stopped_id, position.stopped_digest, 1, batch);
    return batch;
  }

  void commit(const Batch& batch, Fate fate, std::int64_t rows) {
    Counts counts{.received = rows};
    counts[fate] = rows;
    commit_batch(*ledger, batch, counts, {});
    settle_file(*ledger, batch, "stamp");
  }

  Counts totals() {
    TableReport report;
    read_totals(*ledger, 1, report);
    return report.counts;
  }

  std::vector<std::int64_t> lines(const Batch& batch, const EntryFilter& filter) {
    std::vector<std::int64_t> found;
    select_entries(*ledger, batch.id, filter, [&](const Entry& entry) { found.push_back(entry.line); });
    return found;
  }

  SourceId source{1};
  Resources resources;
  std::unique_ptr<Store> store = open_store({}, StoreAccess::write, resources);
  std::unique_ptr<Transaction> ledger = store->write();
};

TEST_F(Ledger, AHeldBatchIsTakenUpAgainOnlyWithTheSameBytes) {
  const Batch held = open("a.csv", "one");
  stop_batch(*ledger, held, Counts::all_halted(3), {Cause::scale, "cents"});
  EXPECT_EQ(read_hold(*ledger, held.id).message, "cents");
  EXPECT_EQ(open("a.csv", "one").id, held.id);

  const Batch mended = open("a.csv", "two");
  commit(mended, Fate::loaded, 2);
  EXPECT_EQ(mended.version, 2);
  EXPECT_EQ(totals().received, 2);
  EXPECT_TRUE(stopped_batches(*ledger, 1).empty());
  EXPECT_EQ(file_position(*ledger, source, "a.csv").settled_digest, "two");
}

TEST_F(Ledger, WhatAHaltedBatchHasWrittenCountsAfterItsFileChanges) {
  Batch halted = open("a.csv", "one");
  halted.halted_at = 2;
  Counts counts = Counts::all_halted(3);
  counts.received += counts[Fate::loaded] = 1;
  stop_batch(*ledger, halted, counts, {Cause::halt});
  commit(open("a.csv", "two"), Fate::duplicate, 1);
  EXPECT_EQ(totals().received, 2);
  EXPECT_EQ(totals()[Fate::halted], 0);
}

TEST_F(Ledger, DiscardingARangeMovesItsPartition) {
  Partition partition{"orders", 0, "id", 0, 5};
  add_partition(*ledger, source, partition);
  Batch batch{.table_id = 1, .name = "orders/0/5", .kind = BatchKind::range, .epoch = partition.epoch};
  batch.source_id = source;
  open_batch(*ledger, 0, "", 1, batch);
  add_range(*ledger, batch.id, {"orders", 0, "id", 5, 9});
  stop_batch(*ledger, batch, Counts::all_halted(4), {Cause::rejected});
  const Batch stored = read_batch(*ledger, batch.id);
  EXPECT_EQ(std::tuple(stored.kind, stored.epoch, stored.file_date),
            std::tuple(batch.kind, batch.epoch, batch.file_date));
  discard_batch(*ledger, stored);
  EXPECT_EQ(read_partitions(*ledger, source, "orders").at(0).next, 9);
}

TEST_F(Ledger, AFilterTakesNoMessageForARuleOrColumn) {
  const Batch batch = open("a.csv", "one");
  QuarantineWriter writer(*ledger, batch.id);
  writer.add(2, Fate::quarantined, to_json({{"n", "type", "no number"}}), "x");
  writer.add(3, Fate::quarantined, to_json({{"", "mine", R"({"column":"n","rule":"type")"}}), "y");
  writer.add(4, Fate::unverified, "[]", "z");
  EXPECT_EQ(writer.finish(), 3);
  EXPECT_THAT(lines(batch, {.column = "n"}), ElementsAre(2));
  EXPECT_THAT(lines(batch, {.rule = "type"}), ElementsAre(2));
  EXPECT_THAT(lines(batch, {.after_line = 2, .limit = 1}), ElementsAre(3));
  EXPECT_EQ(discard_entries(*ledger, batch.id, {}), 2);
  EXPECT_THAT(lines(batch, {}), ElementsAre(4));
}

TEST_F(Ledger, AnEntryThatIsRejectedAgainKeepsItsBytesAndKind) {
  const Batch batch = open("a.csv", "one");
  for (const bool again : {false, true}) {
    QuarantineWriter writer(*ledger, batch.id, again);
    writer.add(7, Fate::quarantined, "[]", again ? "other" : "first", RecordKind::tombstone);
    writer.finish();
  }
  std::vector<std::pair<std::string, RecordKind>> kept;
  select_entries(*ledger, batch.id, {},
                 [&](const Entry& entry) { kept.emplace_back(entry.raw, entry.kind); });
  EXPECT_THAT(kept, ElementsAre(testing::Pair("first", RecordKind::tombstone)));
}

TEST_F(Ledger, HasOnlyTheTablesThatAreDeclared) {
  std::vector<std::string> made;
  ledger->query("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'", {},
                [&](SqlRow row) { made.push_back(row[0].text()); });
  std::vector<std::string> names;
  for (const LedgerTable& table : declared_tables()) {
    names.emplace_back(table.name);
    for (const auto* columns : {&table.prose, &table.json, &table.records})
      for (const std::string_view column : *columns)
        EXPECT_NE(ledger->describe(table.name).find(column), nullptr) << table.name;
  }
  EXPECT_THAT(made, testing::UnorderedElementsAreArray(names));
}

TEST(Arrival, GoesByDateNameAndVersion) {
  const std::vector<Batch> rising{
      {.id = 1, .name = "part-2"},
      {.id = 2, .name = "part-10"},
      {.id = 3, .name = "z", .file_date = 1},
      {.id = 4, .name = "a", .version = 1, .file_date = 2},
      {.id = 5, .name = "a", .version = 2, .file_date = 2},
      {.id = 6, .name = "t/0/100", .kind = BatchKind::range, .epoch = 1},
      {.id = 7, .name = "t/0/0", .kind = BatchKind::range, .epoch = 2},
  };
  for (const Batch& a : rising)
    for (const Batch& b : rising) EXPECT_EQ(compare_arrival(a, b), a.id <=> b.id) << a.name << " " << b.name;
  EXPECT_TRUE(compare_arrival({.id = 8, .name = "after the topic"}, rising.back()) > 0);
}

}  // namespace
}  // namespace elek::ledger
