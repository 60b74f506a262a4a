#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/unicode.h"
#include "read/json/json_rows.h"
#include "unit/chance.h"

namespace elek {
namespace {

// What is made of the last line.
std::string last_row(const std::string& lines) {
  const ColumnNames columns({{"a"}, {"b"}});
  JsonRows rows(columns, 1);
  Chunk chunk{.rows_max = 9};
  chunk.bytes.append(lines + "\n");
  rows.scan_lines(chunk, 0);
  const std::size_t row = chunk.rows() - 1;
  if (!chunk.malformed.empty() && chunk.malformed.back().row == row) return chunk.malformed.back().message;
  std::string found;
  for (const Cells& cells : chunk.columns)
    found += cells.values[row].is_null()
                 ? " null"
                 : fmt::format(" {}:{}", static_cast<int>(cells.forms[row]), cells.values[row].text());
  return found;
}

TEST(JsonRows, AControlByteIsNoSpace) {
  EXPECT_EQ(last_row("{\"a\":12\t}"), last_row(R"({"a":12})"));
  EXPECT_EQ(last_row("{\"a\":12\1}"), "the row is not valid JSON, at a");
}

// The first line of a file always goes through simdjson.
TEST(JsonShape, ARowReadsTheSameAfterOneOfItsShape) {
  for (std::uint64_t seed = 0; seed < 20'000; ++seed) {
    Chance chance(seed);
    const char* shape =
        chance.pick({R"({{"a":{},"b":{}}})", R"({{ "b": {} , "x": {} }} )", R"({{"x":{},"a":{},"b":1}})"});
    const auto value = [&] {
      return chance.pick({"1",
                          "-0.5e3",
                          "01",
                          "1.",
                          "",
                          "null",
                          "nul",
                          "true",
                          "false",
                          R"("")",
                          R"("a,b} long enough")",
                          "\"é\"",
                          R"("a\"b")",
                          R"("\u0041")",
                          "\"\t\"",
                          "\"\xff\"",
                          "\"open",
                          "[1]",
                          R"({"a":1})",
                          "1 2",
                          R"(1,"a":2)"});
    };
    const std::string first = fmt::format(fmt::runtime(shape), chance.one_in(2) ? "7" : value(), R"("s")");
    std::string second = fmt::format(fmt::runtime(shape), value(), value());
    if (chance.one_in(4)) second[chance.below(second.size())] = chance.pick({'"', ',', '}', ' ', 'b', '\0'});
    if (chance.one_in(10)) second.resize(2 + chance.below(second.size() - 2));
    if (chance.one_in(10)) second += chance.pick({"}", " ", "{}"});
    ASSERT_EQ(last_row(fmt::format("{}\n{}", first, second)), last_row(second))
        << printable(first) << " then " << printable(second);
  }
}

}  // namespace
}  // namespace elek
