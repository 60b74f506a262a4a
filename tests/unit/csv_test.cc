#include <fmt/format.h>
#include <gmock/gmock.h>
#include <hwy/highway.h>

#include <algorithm>

#include "base/unicode.h"
#include "read/columns.h"
#include "read/csv/csv_scanner.h"
#include "unit/chance.h"

namespace elek {
namespace {

using testing::ElementsAre;
using Rows = std::vector<std::string>;

// Hands out a few bytes at a time.
class TextStream final : public ByteStream {
 public:
  explicit TextStream(std::string_view text) : rest_(text) {}
  std::size_t read(std::span<char> out) override {
    const std::size_t size = rest_.copy(out.data(), std::min<std::size_t>(out.size(), 37));
    rest_.remove_prefix(size);
    return size;
  }
  [[nodiscard]] std::uint64_t position() const override { return 0; }

 private:
  std::string_view rest_;
};

// Each row as "line: cell|cell", with a ! if it is malformed.
void describe(const Chunk& chunk, Rows& rows) {
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    const bool malformed = std::ranges::contains(chunk.malformed, row, &Chunk::Malformed::row);
    std::string text = fmt::format("{}{}: ", chunk.origins[row].line, malformed ? "!" : "");
    for (const Cells& cells : chunk.columns)
      text += std::string(cells.values[row].is_null() ? "-" : cells.values[row].text()) + '|';
    text.pop_back();
    rows.push_back(malformed ? fmt::format("{}!: {}", chunk.origins[row].line, chunk.origins[row].raw)
                             : text);
  }
  if (chunk.cut_short) rows.emplace_back("cut short");
}

Rows read_in_chunks(std::string_view text, const CsvLayout& layout, std::size_t chunk_bytes) {
  TextCutter cutter(std::make_unique<TextStream>(text), chunk_bytes, layout.column_count);
  const auto find = [&](std::string_view ahead, std::size_t from, bool at_end) {
    return cut_after_csv_record(ahead, from, at_end, layout.dialect);
  };
  Rows rows;
  for (Chunk chunk; cutter.cut(chunk, find, layout.dialect.blanks());) {
    scan_csv(chunk, layout);
    describe(chunk, rows);
  }
  return rows;
}

Rows read_plainly(std::string_view text, const CsvLayout& layout) {
  Chunk chunk{.rows_max = text.size() + 1, .last = true};
  chunk.bytes.append(text);
  scan_csv_plainly(chunk, layout);
  Rows rows;
  describe(chunk, rows);
  return rows;
}

Rows read(std::string_view text) {
  CsvLayout layout{{}, {0, 1}, 2};
  layout.set_names({"k", "v"});
  return read_in_chunks(text, layout, 1000);
}

TEST(Csv, QuotesHoldDelimitersQuotesAndLineEnds) {
  EXPECT_THAT(read("1,\"a,\"\"b\"\"\r\nc\"\r\n2,d"), ElementsAre("1: 1|a,\"b\"\r\nc", "3: 2|d"));
}

TEST(Csv, AnyLineEndEndsARecord) {
  EXPECT_THAT(read("1,a\r2,b\r\n3,c\n"), ElementsAre("1: 1|a", "2: 2|b", "3: 3|c"));
}

TEST(Csv, BlankLinesKeepTheirNumbers) {
  EXPECT_THAT(read("\n ,\n1,\n\"\",\"\"\n,b\n"), ElementsAre("3: 1|-", "5: -|b"));
}

TEST(Csv, AQuoteInsideAFieldIsText) {
  EXPECT_THAT(read("1,5\" pipe\n2,b\"\n"), ElementsAre("1: 1|5\" pipe", "2: 2|b\""));
}

TEST(Csv, AnOpenQuoteSpoilsOnlyItsLine) {
  EXPECT_THAT(read("1,\"open\n2,\"b\"\n3,\"c\n4,d\n"),
              ElementsAre("1!: 1,\"open", "2: 2|b", "3!: 3,\"c", "4: 4|d"));
}

TEST(Csv, RowsOfAnotherWidthAndRepeatedHeadersAreMalformed) {
  EXPECT_THAT(read("1\n2,b,c\nk,v\n"), ElementsAre("1!: 1", "2!: 2,b,c", "3!: k,v"));
}

TEST(Csv, AShortLastRowWithoutALineEndIsCutShort) {
  EXPECT_THAT(read("1,a\n2"), ElementsAre("1: 1|a", "2!: 2", "cut short"));
}

std::string random_csv(Chance& chance, std::size_t width) {
  if (chance.one_in(3)) return chance.text("ab,,\"\"\n\n\r ", chance.below(300));
  std::string text;
  for (std::size_t rows = chance.below(40); rows > 0; --rows) {
    for (std::size_t field = 0; field < width; ++field) {
      if (field > 0) text += chance.one_in(5) ? ", " : ",";
      if (chance.one_in(3)) {
        text += '"' + chance.text("ab,\n\r ", chance.below(9)) + chance.pick({"", "", "\"\"", "\"\"x"}) + '"';
      } else {
        text += chance.text("abc\xc3\xa9 ", chance.below(30));
      }
      if (chance.one_in(60)) text += chance.pick({'"', ',', '\0', ' '});
    }
    text += chance.pick({"\n", "\n", "\r\n", "\r", "\n\n"});
  }
  return text.substr(0, text.size() - chance.below(std::min<std::size_t>(text.size(), 4) + 1));
}

TEST(Csv, EveryInstructionSetAndChunkSizeAgreesWithThePlainTwin) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (std::uint64_t seed = 0; seed < 1500; ++seed) {
      Chance chance(seed);
      CsvLayout layout{{',', chance.one_in(3)}, {2, ColumnNames::none, 0}, 3};
      layout.dialect.aligned = layout.dialect.padded && seed % 3 == 0;
      layout.dialect.has_quotes = seed % 5 != 0;
      layout.columns.resize(1 + chance.below(3));
      std::vector<std::string> names{"a", "a", "a"};  // in another order, they would refuse the file
      names.resize(1 + chance.below(layout.columns.size()));
      layout.set_names(names);
      const std::string text = random_csv(chance, layout.columns.size());
      const Rows expected = read_plainly(text, layout);
      for (const std::size_t chunk_bytes : {std::size_t{1}, 2 + chance.below(200), std::size_t{100'000}})
        ASSERT_EQ(read_in_chunks(text, layout, chunk_bytes), expected)
            << hwy::TargetName(target) << ", seed " << seed << ", chunks of " << chunk_bytes << ": "
            << printable(text);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Csv, ShortLinesUnderAWideContractStillMakeSmallChunks) {
  const std::string text = [] {
    std::string lines;
    while (lines.size() < 100'000) lines += "x\n";
    return lines;
  }();
  TextCutter cutter(std::make_unique<TextStream>(text), 100000, 2000);
  for (Chunk chunk; cutter.cut(chunk, cut_after_line, "\n");)
    ASSERT_LE(chunk.rows_max * 2000, (2 * Chunk::cells_max) + (Chunk::tail_lines * 2000));
}

}  // namespace
}  // namespace elek
