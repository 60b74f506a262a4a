#include "merge/sort/row_sorter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include "base/resources.h"
#include "merge/sort/repeats.h"
#include "merge/sort/row_hashes.h"
#include "unit/chance.h"

namespace elek {
namespace {

using Row = std::tuple<std::string, std::int64_t, std::string>;  // key, line, the rest

std::vector<Row> read_all(RowSorter& sorter) {
  std::vector<Row> rows;
  RowSorter::Reader reader = sorter.read();
  for (Buffer block; reader.read(block);)
    for_each_record(block.view(), [&](const Record& record) {
      rows.emplace_back(record.key(), record.header.line, record.row().substr(record.key().size()));
    });
  return rows;
}

// The smallest memory spills every run and needs several passes to merge them.
TEST(RowSorter, SortsAsASortInMemoryDoes) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Chance chance(seed);
    const std::size_t writers = 1 + chance.below(3);
    RowSorter sorter(chance.pick({20 * kibibyte, 200 * kibibyte, 20 * mebibyte}), writers);
    std::vector<Row> rows(chance.below(5000));
    const std::string shared_start(chance.pick({0, 15, 20}), 'k');
    for (auto& [key, line, rest] : rows) {
      key = shared_start + chance.text("ab\xff", 1 + chance.below(5));
      line = static_cast<std::int64_t>(chance.bits() >> 1U);
      rest = chance.text("xyz", chance.one_in(1000) ? 70'000 : chance.below(40));
      sorter.writer(chance.below(writers))
          .add({.key_size = static_cast<std::uint32_t>(key.size()), .line = line}, key + rest);
    }
    std::ranges::sort(rows);
    ASSERT_TRUE(read_all(sorter) == rows) << "seed " << seed;
    ASSERT_TRUE(read_all(sorter) == rows) << "when read again, seed " << seed;
  }
}

TEST(RowHashes, TellApartTextsThatDifferInOneByteOrInLength) {
  std::vector<std::string> texts;
  for (std::size_t size = 0; size < 20; ++size) {
    texts.emplace_back(size, 'a');
    for (std::size_t at = 0; at < size; ++at) texts.emplace_back(size, 'a')[at] = 'b';
  }
  Chunk chunk{.origins = std::vector<Chunk::Origin>(texts.size() + 1), .columns = std::vector<Cells>(2)};
  for (Cells& cells : chunk.columns) {
    for (const std::string& text : texts) cells.values.push_back(Value::text(text));
    cells.values.emplace_back();
  }
  std::vector<RepeatFinder::Entry> entries;
  hash_rows(chunk, RowLayout(std::vector<Column>{{"k"}, {"v"}}, std::vector<std::size_t>{0}, {}), entries);
  for (const auto hash : {&RepeatFinder::Entry::key_low, &RepeatFinder::Entry::content})
    EXPECT_EQ(std::ranges::to<std::set>(std::views::transform(entries, hash)).size(), chunk.rows());
}

TEST(RepeatFinder, FindsWhatAMapFinds) {
  for (const std::size_t keys : {1, 500, 10'000'000}) {
    Chance chance(keys);
    RepeatFinder finder(100 * kibibyte);
    std::map<std::string, std::uint64_t> firsts;
    std::map<std::uint64_t, std::uint64_t> expected;
    const auto counts = [](std::uint64_t label) { return label % 7 != 0; };
    for (std::uint64_t label = 0; label < 100'000; ++label) {
      const std::string key = std::to_string(chance.below(keys));
      finder.add(std::array{RepeatFinder::Entry::of(key, "", label)});
      if (counts(label) && !firsts.emplace(key, label).second) expected[label] = firsts[key];
    }
    std::mutex mutex;
    std::map<std::uint64_t, std::uint64_t> found;
    finder.find(2, counts, [&](std::size_t, const RepeatFinder::Repeat& repeat) {
      const std::scoped_lock lock(mutex);
      found[repeat.entry.label] = repeat.first.label;
    });
    EXPECT_FALSE(expected.empty());
    EXPECT_TRUE(found == expected) << keys << " keys";
  }
}

}  // namespace
}  // namespace elek
