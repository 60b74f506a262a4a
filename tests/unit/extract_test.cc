// What lies between a database and the judge.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/net/url.h"
#include "feeds/database/address.h"
#include "feeds/database/pgoutput.h"
#include "feeds/kafka/debezium/log_position.h"
#include "read/extract/cell_speller.h"

namespace elek {
namespace {

TEST(CellLine, AnyBytesReadBack) {
  std::mt19937 chance(1);  // NOLINT(bugprone-random-generator-seed): a test is to be repeatable
  constexpr std::string_view letters("\\\t\n\rNUSXa\0\xff", 11);
  Arena arena;
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string> sent(1 + (chance() % 4));
    CellLine line;
    for (std::string& cell : sent) {
      for (auto count = chance() % 4; count > 0; --count) cell += letters[chance() % letters.size()];
      line.add(cell);
    }
    std::vector<std::string_view> cells;
    CellLine::split(line.view(), cells);
    EXPECT_THAT(cells, testing::Not(testing::Contains(CellLine::null)));
    for (std::string_view& cell : cells) cell = CellLine::unescape(cell, arena);
    EXPECT_THAT(cells, testing::ElementsAreArray(sent));
  }
}

TEST(Extract, RowsThatAreRolledBackAreGoneFromItsFileToo) {
  Extract rows;
  rows.add("first");
  const Extract::Size before = rows.size();
  for (int row = 0; row < 5000; ++row) rows.add(std::string(1000, 'x'));
  rows.roll_back(before);
  rows.add("second");
  std::vector<std::string> found;
  rows.for_each([&](const Extract::Row& row) { found.emplace_back(row.cells); });
  EXPECT_THAT(found, testing::ElementsAre("first", "second"));
}

TEST(Extract, ArraysBecomeJson) {
  using enum Extract::Spelling;
  EXPECT_EQ(array_as_json(R"({a,NULL,"NULL","b\"c"})", text), R"(["a",null,"NULL","b\"c"])");
  EXPECT_EQ(array_as_json("{{1,NaN},{2.5,3}}", number), R"([[1,"NaN"],[2.5,3]])");
  EXPECT_EQ(array_as_json("{t,f}", boolean), "[true,false]");
  EXPECT_EQ(array_as_json("[0:1]={1,2}", number), std::nullopt);
}

TEST(Url, APasswordIsNeverTakenForAnotherPart) {
  EXPECT_EQ(percent_decoded(Url::parse("mysql://me:a%40b@db:3306/shop").value_or(Url{}).password), "a@b");
  for (const char* doubtful : {"mysql://me:a@b@db/shop", "mysql://me:a/b@db/shop", "mysql://me:1/b@db/shop"})
    EXPECT_FALSE(Url::parse(doubtful)) << doubtful;
  for (const char* url : {"postgresql://me:secret@db/shop", "postgresql://me@db/shop?password=secret"}) {
    const auto address = database::Address::parse(url, "", {});
    EXPECT_THAT(address.name + address.without_password, testing::Not(testing::HasSubstr("secret")));
  }
}

TEST(Url, AHostMayHaveAPortAndBrackets) {
  EXPECT_THAT(HostAndPort("files", 22), testing::FieldsAre("files", 22));
  EXPECT_THAT(HostAndPort("files:2222", 22), testing::FieldsAre("files", 2222));
  EXPECT_THAT(HostAndPort("[::1]", 22), testing::FieldsAre("::1", 22));
  EXPECT_THAT(HostAndPort("[::1]:2222", 22), testing::FieldsAre("::1", 2222));
}

TEST(Pgoutput, AnUpdateIsReadAndNoPartOfItIs) {
  using namespace std::string_literals;
  using Cell = database::LogMessage::Cell;
  const std::string update = 'w' + std::string(24, '\0') + "U\0\0\0\7N\0\3nut\0\0\0\2hi"s;
  database::LogMessage message;
  message.read(update);
  EXPECT_THAT(message.relations, testing::ElementsAre(7));
  EXPECT_THAT(message.new_row, testing::ElementsAre(Cell{Cell::Kind::null}, Cell{Cell::Kind::unchanged},
                                                    Cell{Cell::Kind::text, "hi"}));
  for (std::size_t size = 0; size < update.size(); ++size)
    EXPECT_THROW(message.read(std::string_view(update).substr(0, size)), Error) << size;
}

TEST(Debezium, EventsAreInTheOrderOfTheirCommits) {
  const auto at = [](const std::string& text) { return debezium::LogPosition::from_text(text); };
  // The first was written later, and committed sooner.
  EXPECT_TRUE(at("log 10 30 -").is_before(at("log 40 20 -")));
  EXPECT_FALSE(at("log 40 20 -").is_before(at("log 10 30 -")));
  EXPECT_FALSE(at("log 10 30 -").is_before(at("other 40 50 -")));
}

}  // namespace
}  // namespace elek
