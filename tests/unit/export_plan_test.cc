#include <gmock/gmock.h>

#include <map>
#include <random>

#include "publish/exports/plan.h"

namespace elek::lake {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::int64_t large_file = file_bytes_max;

TEST(ExportPlan, NewBatchesBecomeOneFileOfEachPartition) {
  const std::vector<DataFile> files{{"a", {0, 0, 3}}};
  const Rewrite rewrite = plan_rewrite(files, {{0, 4}, {0, 6}, {day, 6}});
  EXPECT_THAT(rewrite.extents, ElementsAre(Extent{0, 4, 6}, Extent{day, 6, 6}));
  EXPECT_THAT(rewrite.dropped, IsEmpty());
}

TEST(ExportPlan, AChangeDropsOnlyTheFilesThatMayHaveIt) {
  const std::vector<DataFile> files{
      {"a", {0, 0, 3}, 1, large_file}, {"b", {0, 0, 3}, 1, large_file}, {"c", {0, 4, 4}}, {"d", {day, 0, 3}}};
  const Rewrite rewrite = plan_rewrite(files, {{0, 2}, {0, 5}});
  EXPECT_THAT(rewrite.extents, ElementsAre(Extent{0, 0, 3}, Extent{0, 5, 5}));
  EXPECT_THAT(rewrite.dropped, ElementsAre("a", "b"));
}

TEST(ExportPlan, ACompactedFileGoesOnlyWithAllThatItOverlaps) {
  const std::vector<DataFile> files{{"theirs", {0, 0, 9}, 1, 1, false}, {"a", {0, 2, 2}}, {"b", {0, 10, 10}}};
  EXPECT_THAT(plan_rewrite(files, {{0, 11}}).dropped, IsEmpty());
  EXPECT_THAT(plan_rewrite(files, {{0, 7}}).dropped, ElementsAre("a", "theirs"));
}

// Each file remembers the rows of each batch that it was written with.
class ModelLake {
 public:
  void change(const std::set<Slice>& slices, std::int64_t bytes) {
    for (const Slice& slice : slices) store[slice] += bytes;
    apply(plan_rewrite(files, slices));
    apply(plan_merge(files));
  }

  void apply(const Rewrite& rewrite) {
    std::erase_if(files, [&](const DataFile& file) { return rewrite.dropped.contains(file.path); });
    for (const Extent& extent : rewrite.extents) {
      DataFile& file = files.emplace_back(std::to_string(contents_.size()), extent);
      auto& content = contents_[file.path];
      content = {store.lower_bound({extent.partition, extent.first}),
                 store.upper_bound({extent.partition, extent.last})};
      for (const auto& [slice, size] : content) file.bytes += size;
      written += file.bytes;
    }
  }

  [[nodiscard]] std::map<Slice, std::int64_t> read() const {
    std::map<Slice, std::int64_t> all;
    for (const DataFile& file : files)
      for (const auto& [slice, size] : contents_.at(file.path)) all[slice] += size;
    return all;
  }

  std::map<Slice, std::int64_t> store;
  std::vector<DataFile> files;
  std::int64_t written = 0;

 private:
  std::map<std::string, std::map<Slice, std::int64_t>> contents_;
};

TEST(ExportPlan, TheFilesAlwaysHaveEachRowOnce) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 chance(seed);
    const auto below = [&](std::int64_t end) {
      return std::uniform_int_distribution<std::int64_t>(0, end - 1)(chance);
    };
    ModelLake lake;
    for (std::int64_t batch = 1; batch < 60; ++batch) {
      std::set<Slice> slices{{below(3), batch}};
      while (below(3) == 0) slices.insert({below(3), below(batch)});
      lake.change(slices, below(4) == 0 ? large_file : 100);
      ASSERT_EQ(lake.read(), lake.store) << seed;
    }
  }
}

TEST(ExportPlan, SmallAppendsLeaveFewFilesAndAreRewrittenSeldom) {
  constexpr std::int64_t runs = 2000;
  ModelLake lake;
  for (std::int64_t batch = 1; batch <= runs; ++batch) {
    lake.change({{0, batch}}, 1);
    ASSERT_LE(lake.files.size(), small_files_max);
  }
  EXPECT_LT(lake.written, 15 * runs);
}

TEST(Slices, ALocalDayTouchesTwoDaysOfUtc) {
  Window window;
  window.set_zone(Zone::named("-05:00").value_or(Zone()));
  WindowSet windows;
  windows.add(10 * day);
  EXPECT_THAT(SliceSet::of_windows(window, windows).some(), ElementsAre(Slice{10 * day}, Slice{11 * day}));
  window.kind = Kind::date;
  EXPECT_THAT(SliceSet::of_windows(window, windows).some(), ElementsAre(Slice{10 * day}));
}

}  // namespace
}  // namespace elek::lake
