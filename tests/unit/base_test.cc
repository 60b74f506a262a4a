#include <gmock/gmock.h>

#include <ranges>
#include <thread>

#include "base/background.h"
#include "base/parallel.h"
#include "base/security/disk_cipher.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "base/unicode.h"
#include "base/yaml/setting.h"
#include "unit/chance.h"

namespace elek {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Stages, ConsumeInOrderUpToTheEarliestFailure) {
  for (const std::size_t workers : {1, 2, 5}) {
    std::vector<int> slots(slots_for(workers));
    std::vector<int> consumed;
    int next = 0;
    const Stages stages{[&](std::size_t slot) { return (slots[slot] = next++) < 1000; },
                        [&](std::size_t slot, std::size_t) {
                          if (slots[slot] % 7 == 0) std::this_thread::yield();
                          if (slots[slot] >= 500) throw std::runtime_error(std::to_string(slots[slot]));
                        },
                        [&](std::size_t slot) { consumed.push_back(slots[slot]); }};
    EXPECT_THAT([&] { run_stages(workers, stages); }, ThrowsMessage<std::runtime_error>("500"));
    EXPECT_TRUE(std::ranges::equal(consumed, std::views::iota(0, 500)));
  }
}

TEST(BackgroundJobs, RunInOrderUpToTheFirstFailure) {
  BackgroundJobs jobs;
  std::vector<int> done;
  const auto add_all = [&] {
    for (int number = 0; number < 50; ++number)
      jobs.add([&, number] { number == 20 ? throw std::runtime_error("twenty") : done.push_back(number); });
    jobs.finish();
  };
  EXPECT_THAT(add_all, ThrowsMessage<std::runtime_error>("twenty"));
  jobs.add([&] { done.push_back(20); });
  jobs.finish();
  EXPECT_TRUE(std::ranges::equal(done, std::views::iota(0, 21)));
}

TEST(Calendar, PeriodsAlsoBefore1970) {
  const Micros moment = (*days_from_civil(1968, 2, 29) * day) + (90 * minute);
  EXPECT_EQ(timestamp_text(period_start(moment, Period::hour)), "1968-02-29 01:00:00");
  EXPECT_EQ(timestamp_text(period_start(moment, Period::week)), "1968-02-26 00:00:00");
  EXPECT_EQ(timestamp_text(period_end(moment, Period::month)), "1968-03-01 00:00:00");
  EXPECT_EQ(timestamp_text(earliest_moment), "0001-01-01 00:00:00");
  EXPECT_EQ(timestamp_text(latest_moment), "9999-12-31 23:59:59.999999");
}

TEST(Text, NamesCountTheirNumbers) {
  const std::vector<std::string> names{"a", "part-02", "part-2", "part-9", "part-9a", "part-10", "part-b"};
  for (std::size_t a = 0; a < names.size(); ++a)
    for (std::size_t b = 0; b < names.size(); ++b)
      EXPECT_TRUE(compare_names(names[a], names[b]) == (a <=> b)) << names[a] << ' ' << names[b];
}

TEST(Unicode, FoldingJoinsCaseCompositionAndTurkishI) {
  EXPECT_EQ(fold("CAFE\u0301"), fold("café"));
  EXPECT_EQ(fold("İZMİR"), fold("izmir"));
  EXPECT_EQ(fold("IĞDIR"), fold("ığdır"));
  EXPECT_NE(fold("cafe"), fold("café"));
}

TEST(Unicode, PrintableTextCannotSteerATerminal) {
  EXPECT_EQ(printable("ş\x1b[31m\n\xff"), "ş\\x1b[31m\\n\\xff");
}

TEST(Yaml, AliasesCannotExpandWithoutBound) {
  std::string text = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level)
    text += replace_all(
        replace_all("aN: &aN [*aM, *aM, *aM, *aM, *aM, *aM, *aM, *aM]\n", "N", std::to_string(level)), "M",
        std::to_string(level - 1));
  EXPECT_THAT([&] { parse_yaml(text, "f"); }, ThrowsMessage<Error>(HasSubstr("aliases")));
  EXPECT_THAT([] { parse_yaml("&a [*a]", "f"); }, ThrowsMessage<Error>(HasSubstr("nested")));
}

TEST(Yaml, MergeKeysYieldToOwnKeysAndRepeatsAreRefused) {
  const Setting document = parse_yaml("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "f");
  EXPECT_EQ(document.at("b").at("x").count(), 1);
  EXPECT_EQ(document.at("b").at("y").count(), 3);
  EXPECT_THAT([] { parse_yaml("a: 1\na: 2", "f"); }, ThrowsMessage<Error>(HasSubstr("twice")));
}

TEST(DiskCipher, AnyStretchIsReadByItself) {
  Chance chance(1);
  const std::string key = new_disk_key();
  const std::string plain = chance.text("ab", 1000);
  std::string whole = plain;
  apply_disk_cipher(key, 0, whole);
  EXPECT_NE(whole, plain);
  for (std::size_t offset = 0; offset < plain.size(); offset += 7) {
    std::string part = whole.substr(offset, chance.below(50));
    apply_disk_cipher(key, offset, part);
    ASSERT_EQ(part, plain.substr(offset, part.size()));
  }
}

}  // namespace
}  // namespace elek
