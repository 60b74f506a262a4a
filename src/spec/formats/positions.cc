#include "spec/formats/positions.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

Position read_position(const Setting& entry) {
  static const RE2 range(R"((\d{1,8})\s*(?:-|–)\s*(\d{1,8}))");
  static const RE2 single(R"(((\d{1,8})))");
  std::size_t first = 0;
  std::size_t last = 0;
  const std::string_view text = entry.shape() == Setting::Shape::scalar ? trim(entry.text()) : "";
  if ((!RE2::FullMatch(text, range, &first, &last) && !RE2::FullMatch(text, single, &first, &last)) ||
      first == 0 || last < first || last > record_bytes_max)
    entry.expected("its first and last character, counted from 1, such as 7-26");
  if (entry.name().find_first_of("\r\n") != std::string::npos)
    entry.fail_at_name("the name has a line break in it");
  return {entry.name(), first - 1, last};
}

}  // namespace

std::vector<Position> read_positions(const Setting& source) {
  const Setting* format = source.find("format");
  const Setting* given = source.find("positions");
  if (format == nullptr || format->text() != "fixed") {
    if (given != nullptr)
      given->fail_at_name("positions is only for fixed width", "set format: fixed, or remove it");
    return {};
  }
  if (given == nullptr || given->entries().empty())
    format->fail("fixed width needs the first and last character of each field",
                 format->place().line == 0 ? "give them as in --positions id=1-6,name=7-26"
                                           : "give them as in positions: {id: 1-6, name: 7-26}");
  if (given->entries().size() > columns_max)
    given->fail(fmt::format("they are more than the limit of {}", grouped(columns_max)));
  auto positions = std::ranges::to<std::vector>(std::views::transform(given->entries(), read_position));
  std::ranges::stable_sort(positions, {}, &Position::start);
  for (const auto& [left, right] : std::views::pairwise(positions))
    if (right.start < left.end)
      given->at(right.name)
          .fail(fmt::format("the positions of {} and {} overlap at character {}", left.name, right.name,
                            right.start + 1),
                "a range includes both its ends; to read a stretch twice, derive one column from the other");
  return positions;
}

void require_columns_of_positions(const Setting& source, const Input& input) {
  if (input.read.positions.empty() || input.sent.fields.empty()) return;
  const Setting& given = source.at("positions");
  const ColumnNames& names = input.flattener->names();
  std::set<std::size_t> placed;
  for (const Position& position : input.read.positions) {
    const Setting& entry = given.at(position.name);
    const std::size_t column = names.find(position.name);
    if (column == ColumnNames::none && !position.is_filler()) {
      const std::vector<std::string> known = names.placed_names();
      entry.fail_at_name(
          "the contract has no column " + in_quotes(position.name),
          "name a field that is not to be read filler, filler_2 and so on; else " +
              suggest(position.name, std::vector<std::string_view>(known.begin(), known.end())));
    }
    if (column == ColumnNames::none) continue;
    if (input.shaping.derivation_of(column) != nullptr)
      entry.fail_at_name("this column is derived, so no file has it");
    if (!placed.insert(column).second)
      entry.fail_at_name(names.name(column) + " has two positions", "remove one");
  }
  for (std::size_t column = 0; column < input.sent.fields.size(); ++column)
    if (input.sent.fields[column].required && !placed.contains(column) && input.is_sent_plainly(column))
      given.fail_at_name(fmt::format("the required {} has no position", names.name(column)),
                         "give it one under positions");
}

}  // namespace elek
