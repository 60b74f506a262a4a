#include <gtest/gtest.h>

#include <map>

#include <ranges>
#include "ledger/format.h"
#include "ledger/past/chunks.h"
#include "ledger/past/echoes.h"
#include "unit/chance.h"

namespace elek::ledger {
namespace {

class KeyLogLayouts : public testing::Test {
 protected:
  KeyLogLayouts() { prepare(*ledger); }

  Resources resources;
  std::unique_ptr<Store> store = open_store({}, StoreAccess::write, resources);
  std::unique_ptr<Transaction> ledger = store->write();
};

TEST_F(KeyLogLayouts, ChunksGiveEachKeyItsEntriesThroughMergesAndRewrites) {
  Chance chance(1);
  std::int64_t last_id = 0;
  std::map<std::string, std::multiset<std::pair<std::int64_t, std::string>>> model;
  for (std::int64_t write = 1; write < 120; ++write) {
    Chunks chunks(*ledger, 1, last_id, resources);
    for (std::size_t count = chance.pick({1UZ, 3UZ, 400UZ}); count > 0; --count) {
      const std::string key = chance.text("abcdefgh", 3);
      const std::string content = chance.text("xyz", chance.below(300));
      chunks.append({.key = key, .write = write, .lines = {{Event::Kind::put, {0, 1}, 0, content}}});
      model[key].emplace(write, content);
    }
    if (write % 50 == 0) {
      chunks.rewrite("true", [](const LogEntry& entry) { return !entry.key.starts_with('c'); });
      std::erase_if(model, [](const auto& each) { return each.first.starts_with('c'); });
    }
    std::set<std::string> sought;
    while (sought.size() < 20) sought.insert(chance.text("abcdefgh", 3));
    const std::vector<std::string_view> keys(sought.begin(), sought.end());
    std::vector<decltype(model)::mapped_type> found(keys.size());
    chunks.seek(keys, [&](std::size_t index, std::string_view body) {
      LogEntry entry;
      entry.read(body);
      found[index].emplace(entry.write, entry.lines.at(0).content.value_or("?"));
    });
    for (const auto [key, entries] : std::views::zip(sought, found))
      ASSERT_EQ(entries, model[key]) << key << " after " << write;
  }
}

TEST_F(KeyLogLayouts, EchoesAreFoundAsTheyWereAdded) {
  Chance chance(2);
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> model;  // by line and write
  Echoes written(*ledger, 1, 4096);
  for (std::int64_t write = 1; write < 4; ++write)
    for (std::int64_t line = 1, shift = 0; line < 3000; line += chance.pick({1, 1, 1, 2})) {
      shift += chance.one_in(500) ? 7 : 0;
      if (written.add({1, line}, {write, {write + 1, line + shift}})) model[{line, write}] = line + shift;
    }
  written.flush();
  EXPECT_GT(model.size(), 5000);
  Echoes read(*ledger, 1, 4096);
  for (std::int64_t line = 1; line < 3000; ++line) {
    std::int64_t write = 2;
    while (write > 0 && !model.contains({line, write})) --write;
    const Echo found = read.find({1, line}, 3).value_or(Echo{});
    ASSERT_EQ(std::pair(found.write, found.other.line), std::pair(write, model[{line, write}])) << line;
  }
}

}  // namespace
}  // namespace elek::ledger
