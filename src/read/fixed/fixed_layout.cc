#include "read/fixed/fixed_layout.h"

#include <fmt/format.h>

#include <charconv>
#include <ranges>
#include <set>

#include "base/text.h"
#include "base/unicode.h"
#include "read/fixed/fixed_line.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

constexpr std::string_view fixed_header_start = "fixed ";

bool seems_a_number(std::string_view text) {
  return std::ranges::any_of(text, is_digit) &&
         text.find_first_not_of("0123456789 .,+-") == std::string_view::npos;
}

std::size_t take_number(std::string_view& words) {
  std::size_t number = 0;
  const char* end = std::from_chars(words.begin(), words.end(), number).ptr;
  words.remove_prefix(std::min(static_cast<std::size_t>(end - words.begin()) + 1, words.size()));
  return number;
}

}  // namespace

FixedLayout::FixedLayout(std::span<const Position> positions, const ColumnNames& columns, Outline& outline)
    : column_count_(columns.size()) {
  std::vector<std::string> names;
  for (const Position& position : positions)
    names.push_back(position.is_filler() && columns.find(position.name) == ColumnNames::none ? ""
                                                                                             : position.name);
  for (const auto [position, column] : std::views::zip(positions, columns.match(names, outline)))
    slots_.push_back({position, column});
}

// "fixed WHOLE_LINES HEADER", and then "START END FILLED NAME" on a line for each field.
std::string FixedLayout::text() const {
  std::string text = fmt::format("{}{:d} {}", fixed_header_start, has_whole_lines_, header_);
  for (const auto& [position, column, is_filled] : slots_)
    text += fmt::format("\n{} {} {:d} {}", position.start, position.end, is_filled, position.name);
  return text;
}

std::optional<FixedLayout> FixedLayout::of_text(std::string_view text, std::span<const Position> positions,
                                                const ColumnNames& columns, Outline& outline) {
  if (!text.starts_with(fixed_header_start)) return std::nullopt;
  std::vector<std::string_view> lines = split(text.substr(fixed_header_start.size()), '\n');
  std::vector<Position> kept;
  std::set<std::size_t> filled_ends;
  for (std::string_view words : std::span(lines).subspan(1)) {
    const std::size_t start = take_number(words);
    const std::size_t end = take_number(words);
    if (take_number(words) != 0) filled_ends.insert(end);
    kept.push_back({std::string(words), start, end});
  }
  const bool is_widened = !positions.empty() && std::ranges::all_of(kept, [&](const Position& old) {
    return old.is_filler() || std::ranges::any_of(positions, [&](const Position& now) {
             return now.name == old.name && now.start <= old.start && now.end >= old.end;
           });
  });
  FixedLayout layout(is_widened ? positions : kept, columns, outline);
  layout.has_whole_lines_ = take_number(lines[0]) != 0;
  layout.header_ = lines[0];
  for (Slot& slot : layout.slots_) slot.is_filled_to_its_end = filled_ends.contains(slot.position.end);
  return layout;
}

void FixedLayout::learn(std::string_view header, std::span<const std::string_view> rows) {
  header_ = trim(header);
  const auto whole = std::ranges::count_if(rows, [&](std::string_view row) { return row.size() >= width(); });
  has_whole_lines_ = whole != 0 && whole + 1 + (std::ssize(rows) / 10) >= std::ssize(rows);
  std::vector<int> votes(slots_.size());
  for (const std::string_view row : rows) {
    FixedLine cursor(row);
    for (const auto [slot, vote] : std::views::zip(slots_, votes))
      if (const std::string_view field = cursor.take(slot.position.start, slot.position.end);
          !unpadded(field).empty())
        vote += cursor.characters >= slot.position.end && !field.ends_with(' ') ? 1 : -1;
  }
  for (const auto [slot, vote] : std::views::zip(slots_, votes)) slot.is_filled_to_its_end = vote >= 0;
}

std::vector<std::string> FixedLayout::cells_of(std::string_view line) const {
  std::vector<std::string> cells;
  cells.reserve(slots_.size());
  FixedLine cursor(line);
  for (const Slot& slot : slots_)
    cells.emplace_back(unpadded(cursor.take(slot.position.start, slot.position.end)));
  return cells;
}

std::vector<std::string> FixedLayout::filled_gaps(std::string_view line) const {
  std::vector<std::string> gaps;
  FixedLine cursor(line);
  for (std::size_t start = 0; const Slot& slot : slots_) {
    if (cursor.take(start, slot.position.start).find_first_not_of(" |") != std::string_view::npos)
      gaps.push_back(fmt::format("(characters {}-{})", start + 1, slot.position.start));
    start = slot.position.end;
  }
  return gaps;
}

std::vector<std::size_t> FixedLayout::columns() const {
  return std::ranges::to<std::vector>(std::views::transform(slots_, &Slot::column));
}

std::optional<std::string> FixedLayout::fault_of(std::string_view line, std::size_t characters) const {
  if (!header_.empty() && trim(line) == header_) return "the row repeats the header";
  if (characters == width()) return std::nullopt;
  if (line.contains('\t'))
    return "the line has a tab, and not the full width, so it is not known where its fields are";
  if (has_whole_lines_ && line.size() == width())
    return fmt::format(
        "the line has {} bytes, but {} characters, so its fields seem to be padded by bytes; have it sent "
        "in an encoding such as windows-1252",
        width(), characters);
  FixedLine cursor(line);
  if (characters > width()) {
    if (cursor.take(width(), characters).find_first_not_of(fixed_blanks) == std::string_view::npos)
      return std::nullopt;
    return fmt::format(
        "the line goes on past character {}, where its last field ends; if that is meant, widen the "
        "source's positions, or add a filler to them",
        width());
  }
  // Editors drop the padding at the end of a line, but a number that is set to the right has none.
  const Slot& last =
      *std::ranges::upper_bound(slots_, characters, {}, [](const Slot& slot) { return slot.position.end; });
  const std::string_view field = cursor.take(last.position.start, last.position.end);
  if (last.column == ColumnNames::none || !seems_a_number(field) || field.ends_with(' ') ||
      (!field.starts_with(' ') && !last.is_filled_to_its_end))
    return std::nullopt;
  return fmt::format("the line ends after {} of {} characters, in the middle of {}", characters, width(),
                     last.position.name);
}

void FixedLayout::add_row(Chunk& chunk, std::int64_t number, std::string_view line, bool ends_file) const {
  if (line.size() > record_bytes_max) throw record_too_long(number);
  const auto row = static_cast<std::uint32_t>(chunk.rows());
  chunk.origins.push_back({number, line});
  FixedLine cursor(line, chunk.text == TextQuality::ascii);
  // Even a malformed line gets its cells, as its key shields a stored row from deletion.
  for (const Slot& slot : slots_)
    if (const std::string_view cell = unpadded(cursor.take(slot.position.start, slot.position.end));
        slot.column != ColumnNames::none && !cell.empty())
      chunk.columns[slot.column].values[row] = Value::text(cell);
  if (chunk.text == TextQuality::unchecked && !is_utf8(line))
    return chunk.malformed.push_back(
        {row, "the line is not UTF-8; set the source's encoding, such as windows-1252"});
  std::optional<std::string> fault = fault_of(line, cursor.characters);
  if (ends_file && line.size() < width() && (fault || has_whole_lines_))
    chunk.cut_short = fmt::format("it has {} of {} characters", cursor.characters, width());
  if (fault) chunk.malformed.push_back({row, std::move(*fault)});
}

void FixedLayout::scan(Chunk& chunk) const {
  chunk.reset(column_count_);
  const std::string_view bytes = chunk.bytes.view();
  chunk.text = bytes.contains('\0') ? TextQuality::unchecked
               : is_ascii(bytes)    ? TextQuality::ascii
               : is_utf8(bytes)     ? TextQuality::utf8
                                    : TextQuality::unchecked;
  for (Cells& cells : chunk.columns) cells.values.assign(chunk.rows_max, Value{});
  std::int64_t number = chunk.first_line;
  for (std::string_view rest = bytes; !rest.empty(); ++number) {
    const std::string_view text = take_line(rest);
    if (text.find_first_not_of(fixed_blanks) == std::string_view::npos) continue;
    invariant(chunk.rows() < chunk.rows_max, "a chunk has no more records than lines");
    add_row(chunk, number, text, chunk.last && text.end() == bytes.end());
  }
  for (Cells& cells : chunk.columns) cells.values.resize(chunk.rows());
  chunk.is_of_a_sheet = true;
  chunk.may_end_in_totals = chunk.last;
}

}  // namespace elek
