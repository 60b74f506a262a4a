#include <gtest/gtest.h>
#include <re2/re2.h>

#include <algorithm>

#include "feeds/files/folders/file_pattern.h"
#include "judge/members.h"
#include "spec/contract/pattern.h"
#include "spec/contract/simple_pattern.h"
#include "unit/chance.h"

namespace elek {
namespace {

bool matches(std::string_view pattern, std::string_view text) {
  return compile_pattern(pattern).value()(text);
}

TEST(Pattern, MeansWhatItMeansInEcmaScript) {
  EXPECT_TRUE(matches("b+", "abbc"));
  EXPECT_FALSE(matches("^b+$", "bb\n"));
  EXPECT_TRUE(matches(R"(^a\sb$)", "a\u00a0b"));
  EXPECT_FALSE(matches(R"(^[\S]+$)", "a\vb"));
  EXPECT_FALSE(matches("^a.b$", "a\rb"));
  EXPECT_TRUE(matches(R"(^\u00e9[.[]\cI\/$)", "é[\t/"));
  EXPECT_FALSE(matches("^[.]$", "x"));
}

TEST(Pattern, WhatNeedsBacktrackingIsRefused) {
  for (const char* pattern : {"a(?=b)", "(?<!a)b", R"((a)\1)", "a{2000}", "(a"})
    EXPECT_FALSE(compile_pattern(pattern)) << pattern;
}

TEST(SimplePattern, AgreesWithRe2) {
  int compiled = 0;
  int matched = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Chance chance(seed);
    std::string pattern = "^";
    for (std::size_t pieces = chance.below(6); pieces > 0; --pieces) {
      pattern +=
          chance.pick({"a", "a", "[ab]", "[^a]", "\\d", "\\W", "\\.", "[.\\]1-]", "-", "\\$", ".", "a|b"});
      pattern += chance.pick({"", "", "?", "*", "+", "{2}", "{0}", "{0,2}", "{1,3}", "{2,}", "{0,}", "{0,31}",
                              "+?", "{,2}", "{01}"});
    }
    pattern += '$';
    const auto simple = SimplePattern::compile(pattern);
    if (!simple) continue;
    ++compiled;
    const RE2 general(pattern);
    for (int round = 0; round < 60; ++round) {
      const std::string text = chance.text("aaaab1.-$\n", chance.below(7));
      ASSERT_EQ(simple->matches(text), RE2::PartialMatch(text, general)) << pattern << " on " << text;
      matched += simple->matches(text) == true ? 1 : 0;
    }
    EXPECT_EQ(simple->matches("é"), std::nullopt);
  }
  EXPECT_GT(compiled, 600);
  EXPECT_GT(matched, 3000);
}

std::string match(std::string_view glob, std::string_view name) {
  const auto found = FilePattern::compile(glob).value().match(name);
  if (!found) return "no";
  return found->date ? timestamp_text(found->date->start).substr(0, 13) + " to " +
                           timestamp_text(found->date->end).substr(0, 13)
                     : "yes";
}

TEST(FilePattern, DatesGiveTheirPeriod) {
  EXPECT_EQ(match("in/{date}.csv", "in/2026-12.csv"), "2026-12-01 00 to 2027-01-01 00");
  EXPECT_EQ(match("in/*{date}*.csv", "in/shop_20260701_a.CSV"), "2026-07-01 00 to 2026-07-02 00");
  EXPECT_EQ(match("dt={date}/*", "dt=2026-07-01T09/part-0"), "2026-07-01 09 to 2026-07-01 10");
  EXPECT_EQ(match("in/{date}.csv", "in/2026-02-30.csv"), "no");
}

TEST(FilePattern, WildcardsStayInTheirFolderAndSkipHiddenFiles) {
  EXPECT_EQ(match("in/*.csv", "in/old/a.csv"), "no");
  EXPECT_EQ(match("in/**/[a-c]?.csv", "in/x/y/a1.csv"), "yes");
  EXPECT_EQ(match("in/*", "in/.a.csv.partial"), "no");
  EXPECT_EQ(match("in/*", "in/~$a.xlsx"), "no");
}

TEST(Members, AgreeWithASearch) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Chance chance(seed);
    // Long runs of one letter differ only where the short cuts do not look.
    const auto word = [&] { return chance.text("aaaaaaaaab", chance.below(22)); };
    ValueList list;
    for (std::size_t size = chance.below(60); size > 0; --size) list.texts.push_back(word());
    const Members members(list, Storage::text);
    for (int round = 0; round < 200; ++round) {
      const std::string text = word();
      ASSERT_EQ(members.contains(Value::text(text)), std::ranges::contains(list.texts, text))
          << "seed " << seed << ": " << text;
    }
  }
}

}  // namespace
}  // namespace elek
