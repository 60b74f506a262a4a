#include "merge/fold.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <ranges>

#include "base/text.h"
#include "types/packing.h"
#include "unit/chance.h"

namespace elek {
namespace {

// Its columns are a key, a value and a version. A value of 0 stands for a tombstone.
struct Sent {
  std::int64_t key;
  std::int64_t value;
  std::int64_t version = 0;
};

// A table in memory, in which a batch's number is its place in arrival order.
class PlannedTable {
 public:
  explicit PlannedTable(MergePolicy policy) : policy_(policy) {}

  // Returns the fates by line. The rows reach the planner in blocks of this size.
  std::vector<Fate> load(Planner::Batch batch, const std::vector<Sent>& rows, std::size_t block_size = 100) {
    std::vector<Record> records;
    for (const Sent& row : rows) {
      Buffer& packed = bytes_.emplace_back();
      append_packed(packed, Value::exact(row.key), Storage::exact);
      const auto key_size = static_cast<std::uint32_t>(packed.size());
      for (const std::int64_t number : {row.value, row.version})
        append_packed(packed, Value::exact(number), Storage::exact);
      records.push_back({{.row_size = static_cast<std::uint32_t>(packed.size()),
                          .key_size = key_size,
                          .line = std::ssize(records),
                          .removal = row.value == 0},
                         packed.data()});
    }
    std::ranges::stable_sort(records, {}, &Record::key);
    std::unordered_map<std::int64_t, Planner::Origin> origins;
    for (std::int64_t other = 0; other < 10; ++other)
      origins.emplace(other, Planner::Origin{batch.id <=> other, 1, other});
    batch.file_id = batch.file_id != 0 ? batch.file_id : batch.id;
    const Planner planner({layout_, {}, policy_}, batch);
    std::vector<Fate> fates(rows.size());
    for (std::size_t start = 0; start < records.size(); start += block_size) {
      const auto block = std::span(records).subspan(start, std::min(block_size, records.size() - start));
      const bool starts_a_key = start == 0 || records[start - 1].key() != block[0].key();
      planner.plan({block, look_up(block), origins, starts_a_key, objections}, plan);
      for (const auto [record, fate] : std::views::zip(block, plan.fates))
        fates[static_cast<std::size_t>(record.header.line)] = fate;
      apply(batch.id);
    }
    return fates;
  }

  [[nodiscard]] std::map<std::int64_t, std::int64_t> values() const {
    std::map<std::int64_t, std::int64_t> values;
    for (const StoredRow& row : std::views::values(rows_))
      values[layout_.value(row.packed, 0).integer()] = layout_.value(row.packed, 1).integer();
    return values;
  }

  MergePlan plan;  // of the last block
  std::function<std::vector<Reason>(std::size_t)> objections;

 private:
  std::vector<Planner::Key> look_up(std::span<const Record> block) {
    std::vector<Planner::Key> keys;
    for (std::size_t end = 1; end <= block.size(); ++end) {
      const std::string_view key = block[end - 1].key();
      if (end < block.size() && block[end].key() == key) continue;
      keys.push_back({end, rows_.contains(key) ? std::optional(rows_[key]) : std::nullopt, tombstones_[key]});
    }
    return keys;
  }

  void apply(std::int64_t batch) {
    EXPECT_TRUE(plan.counts.balanced());
    for (const Record* tombstone : plan.tombstones)
      tombstones_[tombstone->key()].push_back({batch, tombstone->header.line});
    for (const Change& change : plan.changes) {
      EXPECT_EQ(change.op != Change::Op::insert, rows_.contains(change.key));
      EXPECT_EQ(change.before.packed, rows_[change.key].packed);
      rows_[change.key] = change.after;
      if (change.op == Change::Op::remove) rows_.erase(change.key);
    }
  }

  MergePolicy policy_;
  RowLayout layout_{
      std::vector<Column>{{"k", {Kind::integer}}, {"v", {Kind::integer}}, {"n", {Kind::integer}}},
      std::array{0UZ},
      {}};
  std::deque<Buffer> bytes_;
  std::map<std::string_view, StoredRow> rows_;
  std::map<std::string_view, std::vector<RowPlace>> tombstones_;
};

constexpr MergePolicy conflicts{};
constexpr MergePolicy updates{OnChange::update};
constexpr MergePolicy versions{OnChange::update, Replace::none, 2};
constexpr MergePolicy snapshots{OnChange::conflict, Replace::table};
constexpr MergePolicy mended_files{OnChange::conflict, Replace::file};

TEST(Planner, GivesEachRowItsFate) {
  struct Case {
    const char* name;
    MergePolicy policy;
    Planner::Batch batch;
    std::vector<Sent> rows;
    const char* fates;
    std::int64_t value;  // that key 1 then has
  };
  // Batch 5 has stored the key 1, with the value 10 and the version 3.
  const std::vector<Case> cases{
      {"a new key", conflicts, {6}, {{2, 20}}, "loaded", 10},
      {"the same row", conflicts, {6}, {{1, 10, 3}}, "duplicate", 10},
      {"another row", conflicts, {6}, {{1, 11, 3}}, "conflict", 10},
      {"a key twice in a batch",
       conflicts,
       {6},
       {{2, 20}, {2, 20}, {2, 21}},
       "loaded duplicate conflict",
       10},
      {"a conflict that is told to win", conflicts, {.id = 6, .overwrite = true}, {{1, 11}}, "updated", 11},
      {"a later batch", updates, {6}, {{1, 11}, {1, 12}}, "updated updated", 12},
      {"an earlier batch", updates, {4}, {{1, 11}, {1, 10, 3}}, "stale duplicate", 10},
      {"a higher version, though earlier", versions, {4}, {{1, 11, 4}}, "updated", 11},
      {"a lower version, though later", versions, {6}, {{1, 11, 2}}, "stale", 10},
      {"equal versions go by arrival", versions, {6}, {{1, 11, 3}}, "updated", 11},
      {"a tombstone", updates, {6}, {{1, 0}, {1, 0}}, "updated duplicate", 0},
      {"an earlier tombstone", updates, {4}, {{1, 0}}, "stale", 10},
      {"a row after a tombstone", updates, {6}, {{1, 0}, {1, 11}}, "updated loaded", 11},
      {"a snapshot replaces a row once", snapshots, {6}, {{1, 11}, {1, 12}}, "updated conflict", 11},
      {"an outdated snapshot", snapshots, {.id = 4, .outdated = true}, {{1, 11}, {2, 20}}, "stale stale", 10},
      {"the same file again", mended_files, {6, 5}, {{1, 11}}, "updated", 11},
      {"another file", mended_files, {6}, {{1, 11}}, "conflict", 10},
  };
  for (const Case& each : cases) {
    PlannedTable table(each.policy);
    table.load({5}, {{1, 10, 3}});
    const auto names =
        std::views::transform(table.load(each.batch, each.rows), [](Fate fate) { return name_of(fate); });
    EXPECT_EQ(fmt::format("{}", fmt::join(names, " ")), each.fates) << each.name;
    EXPECT_EQ(table.values()[1], each.value) << each.name;
  }
}

TEST(Planner, ARowThatTheTableRefusesLeavesItsKeyToTheNext) {
  PlannedTable table(conflicts);
  table.objections = [](std::size_t index) { return std::vector<Reason>(index == 0 ? 1 : 0); };
  EXPECT_EQ(table.load({1}, {{1, 10}, {1, 11}}), (std::vector{Fate::quarantined, Fate::loaded}));
  EXPECT_EQ(table.plan.rejections.size(), 1);
  EXPECT_EQ(table.values()[1], 11);
}

TEST(Planner, ARowThatTwoFilesHaveIsClaimedForTheLater) {
  PlannedTable table(mended_files);
  table.load({5}, {{1, 10}});
  table.load({4}, {{1, 10}});
  ASSERT_EQ(table.plan.claims.size(), 1);
  EXPECT_EQ(table.plan.claims[0].file_id, 5);
}

// The plain twin: rows are taken one by one, in arrival order.
Fate merge_plainly(std::map<std::int64_t, Sent>& table, const Sent& row, MergePolicy policy) {
  const auto [stored, is_new] = table.emplace(row.key, row);
  if (row.value == 0) table.erase(stored);
  if (row.value == 0) return is_new ? Fate::duplicate : Fate::updated;
  if (is_new) return Fate::loaded;
  if (stored->second.value == row.value && stored->second.version == row.version) return Fate::duplicate;
  if (policy.on_change == OnChange::conflict) return Fate::conflict;
  if (policy.version && row.version < stored->second.version) return Fate::stale;
  stored->second = row;
  return Fate::updated;
}

TEST(Planner, AgreesWithAPlainModelInAnyBlocksAndOrder) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Chance chance(seed);
    const MergePolicy policy = chance.pick({conflicts, updates, versions});
    const bool deletes = policy.on_change == OnChange::update && !policy.version;
    const auto number = [&](std::size_t limit) { return static_cast<std::int64_t>(chance.below(limit)); };
    std::vector<std::pair<std::int64_t, std::vector<Sent>>> batches;
    std::map<std::int64_t, Sent> model;
    PlannedTable table(policy);
    for (std::int64_t id = 1; id < 8; ++id) {
      std::vector<Sent> rows(chance.below(12));
      std::vector<Fate> expected;
      for (Sent& row : rows) {
        row = {number(6), number(3) + (deletes ? 0 : 1), number(3)};
        expected.push_back(merge_plainly(model, row, policy));
      }
      ASSERT_EQ(table.load({id}, rows, 1 + chance.below(8)), expected) << "seed " << seed;
      batches.emplace_back(id, std::move(rows));
    }
    std::map<std::int64_t, std::int64_t> values;
    for (const auto& [key, row] : model) values[key] = row.value;
    ASSERT_EQ(table.values(), values) << "seed " << seed;

    if (policy.on_change == OnChange::conflict) continue;
    std::ranges::shuffle(batches, std::mt19937_64(seed));
    PlannedTable shuffled(policy);
    for (const auto& [id, rows] : batches) shuffled.load({id}, rows, 1 + chance.below(8));
    ASSERT_EQ(shuffled.values(), values) << "seed " << seed;
  }
}

}  // namespace
}  // namespace elek
