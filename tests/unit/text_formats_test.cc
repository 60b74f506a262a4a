#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "base/unicode.h"
#include "read/record_decoder.h"
#include "unit/chance.h"

namespace elek {
namespace {

using CellRows = std::vector<std::vector<std::optional<std::string>>>;

CellRows random_table(Chance& chance) {
  CellRows table(1 + chance.below(30));
  for (auto& row : table)
    for (int column = 0; column < 3; ++column) {
      std::string text = "x";
      for (std::size_t size = chance.below(4); size > 0; --size)
        text.insert(chance.one_in(2) ? 0 : text.size(),
                    chance.pick({"ş", "€", "😀", "y z", "<", "&", "\"", "]]", "\\"}));
      row.push_back(column != 0 && chance.one_in(4) ? std::nullopt : std::optional(text));
    }
  return table;
}

// Also checks that each raw record reads the same again, as it must when it is replayed.
CellRows read_back(const std::string& content, const ReadOptions& options, std::size_t chunk_bytes) {
  const File file = File::temporary();
  file.write(0, content);
  const Flattener columns({.labels = {{"a"}, {"b"}, {"c"}}});
  const Resources resources{.threads = 1, .chunk_bytes = chunk_bytes};
  const auto reader = open_reader({file, "", options, columns.names(), resources});
  RecordDecoder decoder(columns, reader->outline().header, options);
  CellRows table;
  for (Chunk chunk; reader->cut(chunk);) {
    reader->scan(chunk, 0);
    EXPECT_TRUE(chunk.malformed.empty());
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      const RecordCells cells = cells_of(chunk, row);
      EXPECT_EQ(decoder.decode(chunk.origins[row].raw), cells);
      table.push_back({cells[0].text, cells[1].text, cells[2].text});
    }
  }
  return table;
}

TEST(FixedWidth, AnyPaddingGivesTheSameCells) {
  constexpr std::size_t width = 11;
  const ReadOptions options{
      .format = "fixed",
      .positions = {{"a", 0, width}, {"b", width, 2 * width}, {"c", 2 * width, 3 * width}}};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Chance chance(seed);
    const CellRows table = random_table(chance);
    std::string content;
    for (const auto& row : table) {
      for (const auto& cell : row) {
        const std::string text = cell.value_or("");
        const std::size_t padding = width - character_count(text);
        const std::size_t before = chance.below(padding + 1);
        content += std::string(before, ' ') + text + std::string(padding - before, ' ');
      }
      content += chance.pick({"\n", "\r\n", "\r", "  \n\n"});
    }
    ASSERT_EQ(read_back(content, options, 1 + chance.below(200)), table) << "seed " << seed;
  }
}

TEST(Xml, AnySpellingGivesTheSameCells) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Chance chance(seed);
    const CellRows table = random_table(chance);
    std::string content = "<n:t xmlns:n='urn:n'>";
    for (const auto& row : table) {
      std::string attributes;
      std::string children;
      for (char name = 'a'; const auto& cell : row) {
        const std::string text = cell.value_or("");
        const std::string escaped = replace_all(replace_all(text, "&", "&amp;"), "<", "&#60;");
        switch (chance.below(4)) {
          case 0: attributes += fmt::format(" {}='{}'", name, escaped); break;
          case 1: children += fmt::format("<n:{0}>{1}<!-- - --></n:{0}>", name, escaped); break;
          case 2: children.insert(0, fmt::format("\n <{0}><![CDATA[{1}]]></{0}>", name, text)); break;
          default: children += fmt::format("<{0}{1}>{2}</{0}>", name, cell ? "" : " xsi:nil='true'", escaped);
        }
        ++name;
      }
      content +=
          fmt::format("<r{}>{}</r>{}", attributes, children, chance.pick({"", "\r\n", "<other a='1'/>"}));
    }
    ASSERT_EQ(read_back(content + "</n:t>", {.format = "xml", .root = "t.r"}, 1 + chance.below(200)), table)
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace elek
