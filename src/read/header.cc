#include "read/header.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <ranges>

#include <set>
#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

enum class Look : std::uint8_t { empty, words, year, number, moment, truth, address };

Look look_of(std::string_view cell) {
  static const RE2 year(R"((18|19|20)\d\d)");
  static const RE2 moment(R"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T]\d.*)?|\d{4}-\d\d|\d\d?:\d\d.*)");
  static const RE2 number(R"([-+(]?[$€£]?[\d.,' ]*\d[\d.,]*([eE][-+]?\d+)? ?[%)]?)");
  static const RE2 address(R"(\S+@\S+\.\w+|https?://\S+)");
  cell = trim(cell);
  if (cell.empty()) return Look::empty;
  if (equal_ignoring_case(cell, "true") || equal_ignoring_case(cell, "false")) return Look::truth;
  return RE2::FullMatch(cell, year)      ? Look::year
         : RE2::FullMatch(cell, moment)  ? Look::moment
         : RE2::FullMatch(cell, number)  ? Look::number
         : RE2::FullMatch(cell, address) ? Look::address
                                         : Look::words;
}

std::string_view cell_at(const TopRow& row, std::size_t column) {
  return column < row.cells.size() ? trim(row.cells[column]) : "";
}

std::size_t filled(const TopRow& row) {
  return static_cast<std::size_t>(
      std::ranges::count_if(row.cells, [](const std::string& cell) { return !trim(cell).empty(); }));
}

// "AB-123" is "aa-9".
std::string shape_of(std::string_view cell) {
  std::string shape;
  for (const char c : cell)
    if (!is_digit(c) || !shape.ends_with('9')) shape += is_digit(c) ? '9' : is_letter(c) ? 'a' : c;
  return shape;
}

// Whether its numbers rise by equal steps, as the hours or ages across the top of a table do.
bool counts_up(const TopRow& row) {
  std::vector<double> numbers;
  for (const std::string& cell : row.cells)
    if (const Look look = look_of(cell); look == Look::number || look == Look::year)
      numbers.push_back(std::strtod(cell.c_str(), nullptr));
  return numbers.size() >= 3 && numbers[1] > numbers[0] &&
         std::ranges::all_of(std::views::pairwise(numbers), [&](const auto& pair) {
           return std::get<1>(pair) - std::get<0>(pair) == numbers[1] - numbers[0];
         });
}

// The row may start with a byte-order mark, where files were joined.
bool repeats(const TopRow& row, const TopRow& header) {
  return std::ranges::all_of(std::views::iota(0UZ, header.cells.size()), [&](std::size_t column) {
    return cell_at(row, column).ends_with(cell_at(header, column));
  });
}

bool is_a_sentence(std::string_view cell) { return std::ranges::count(cell, ' ') > 4; }

// In how many columns the first row stands out from the rows below it, and in how many it is just like them.
struct Evidence {
  int of_header = 0;
  int of_data = 0;
  int by_words = 0;  // those of them in which a name is merely like the texts below it
};

Evidence weigh(std::span<const TopRow> rows) {
  const auto below = rows.subspan(1, std::min<std::size_t>(rows.size() - 1, 20));
  const bool is_a_scale = counts_up(rows[0]) && std::ranges::none_of(below, counts_up);
  Evidence evidence;
  for (std::size_t column = 0; column < rows[0].cells.size(); ++column) {
    const std::string_view top = cell_at(rows[0], column);
    const Look own = look_of(top);
    std::map<Look, std::ptrdiff_t> looks;
    for (const TopRow& row : below) ++looks[look_of(cell_at(row, column))];
    looks.erase(Look::empty);
    if (own == Look::empty) continue;
    if (looks.empty()) {
      evidence.of_data += below.empty() && own != Look::words && own != Look::year ? 1 : 0;
      continue;
    }
    const Look usual =
        std::ranges::max_element(looks, {}, [](const auto& look) { return look.second; })->first;
    const auto is_like = [&](const TopRow& row) { return shape_of(cell_at(row, column)) == shape_of(top); };
    if (own == Look::words && usual == Look::words) {
      const bool is_a_code =
          shape_of(top).contains('9') && !is_placeholder(top) && std::ranges::all_of(below, is_like);
      // A header that comes again is no sign of data.
      const bool recurs = std::ranges::any_of(
          below, [&](const TopRow& row) { return cell_at(row, column) == top && !repeats(row, rows[0]); });
      const auto sentences = std::ranges::count_if(
          below, [&](const TopRow& row) { return is_a_sentence(cell_at(row, column)); });
      const bool is_prose = is_a_sentence(top) && !top.ends_with('?') && 2 * sentences > std::ssize(below);
      evidence.of_data += is_a_code || recurs || is_prose ? 1 : 0;
      evidence.by_words += !is_a_code && (recurs || is_prose) ? 1 : 0;
    } else if (!is_a_scale && (looks.contains(own) || (own == Look::number && usual == Look::year)) &&
               own != Look::words) {
      ++evidence.of_data;
    } else if (usual != Look::words) {
      ++evidence.of_header;
    }
  }
  return evidence;
}

bool is_clearly_a_header(std::span<const TopRow> rows) {
  const Evidence evidence = weigh(rows);
  return evidence.of_header > 0 && evidence.of_data == 0;
}

// A title has one cell, in a table that has more. The header of an index and one column has only its second.
bool may_head(const TopRow& row, std::size_t widest) {
  return filled(row) > 1 || widest == 1 || (widest == 2 && row.cells.size() > 1 && cell_at(row, 0).empty());
}

std::size_t guess_header(std::span<const TopRow> rows) {
  const std::size_t widest = filled(std::ranges::max(rows, {}, filled));
  if (widest == 0)
    throw Error(
        ErrorKind::input, "none of its rows can be split into fields", {},
        "if spaces stand between them, give --delimiter ' '; if its quotes are text, give --quote none");
  auto best = static_cast<std::size_t>(
      std::ranges::find_if(rows, [&](const TopRow& row) { return may_head(row, widest); }) - rows.begin());
  const auto has_only_placeholders = [&](std::size_t index) {
    return std::ranges::all_of(
               rows[index].cells,
               [](const std::string& cell) { return trim(cell).empty() || is_placeholder(cell); }) ||
           (counts_up(rows[index]) && cell_at(rows[index], 0) == "0");
  };
  // What stands above the header may have several cells too: notes, or the names of groups of columns.
  for (std::size_t later = best + 1; later + 1 < rows.size(); ++later) {
    const bool is_wider = filled(rows[later]) > filled(rows[best]);
    const bool stands_apart =
        rows[later].line > rows[later - 1].line + 1 && rows[later + 1].line == rows[later].line + 1;
    // A header may lack a name or two, and the numbers in a row may happen to count up.
    if (is_wider && counts_up(rows[later]) && 2 * filled(rows[best]) > filled(rows[later]) &&
        is_clearly_a_header(rows.subspan(best)))
      break;
    // Notes such as "Account,12345" may be as wide as the table.
    if (stands_apart && filled(rows[later]) == filled(rows[best]) &&
        is_clearly_a_header(rows.subspan(later)) && !is_clearly_a_header(rows.subspan(best)))
      best = later;
    if (!is_wider && (later != best + 1 || !has_only_placeholders(best))) continue;
    if (is_clearly_a_header(rows.subspan(later)) ||
        (is_wider && stands_apart && weigh(rows.subspan(later)).of_data == 0)) {
      best = later;
    } else if (is_wider) {
      break;
    }
  }
  const Evidence evidence = weigh(rows.subspan(best));
  if (evidence.of_data > 0 && evidence.of_data - evidence.by_words >= evidence.of_header)
    throw Error(
        ErrorKind::input,
        fmt::format("no row of it looks like a header, as line {} is like those below it", rows[best].line),
        {},
        fmt::format("give --header none if it has none, or --header {} if that is it{}", rows[best].line,
                    widest == 1 ? "; if its fields have a fixed width, give --positions" : ""));
  return best;
}

// How many of its cells are numbers, dates or the like, if each is of a kind that its column has.
std::optional<int> typed_cells(const TopRow& row, std::span<const TopRow> below) {
  const auto kind_of = [](std::string_view cell) {
    const Look look = look_of(cell);
    return look == Look::year ? Look::number : look;
  };
  int typed = 0;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const Look own = kind_of(cell_at(row, column));
    if (own == Look::empty) continue;
    std::set<Look> looks;
    for (const TopRow& other : std::views::take(below, 20)) looks.insert(kind_of(cell_at(other, column)));
    looks.erase(Look::empty);
    if (!looks.empty() && !looks.contains(own)) return std::nullopt;
    // A label with a number beside it, such as "Account,12345", is more often a note.
    if (own != Look::words) typed += column == 0 || filled(row) > 2 ? 2 : 1;
  }
  return typed;
}

}  // namespace

void look_above_header(std::span<const TopRow> above, const TopRow& header, std::span<const TopRow> below,
                       Outline& outline) {
  const std::size_t usual = below.empty() ? filled(header) : filled(std::ranges::min(below, {}, filled));
  std::vector<std::int64_t> lines;
  bool is_plain_to_see = false;
  for (const TopRow& row : above) {
    if (row.cells.size() > header.cells.size() || counts_up(row) ||
        filled(row) < std::max(usual, std::min(filled(header), 2UZ)))
      continue;
    const std::optional<int> typed = typed_cells(row, below);
    if (!typed) continue;
    lines.push_back(row.line);
    is_plain_to_see = is_plain_to_see || *typed > 1;
  }
  if (!is_plain_to_see && (lines.size() < 3 || lines.back() + 1 != header.line)) return;
  outline.surprises.push_back(
      {Sign::rows_above,
       fmt::format("{} above the header like those below it, from line {}, and would be left out; move the "
                   "header to the top or, if that is no data, set the source's header to {}",
                   counted(std::ssize(lines), "row stands", "rows stand"), lines[0], header.line)});
}

bool continue_table(std::span<const TopRow> rows, std::span<const TopRow> table) {
  if (rows.size() < 3 || table.empty()) return false;
  const std::size_t width =
      std::ranges::max(table, {}, [](const TopRow& row) { return row.cells.size(); }).cells.size();
  const std::size_t usual = filled(std::ranges::min(table, {}, filled));
  return std::ranges::all_of(std::views::take(rows, 20), [&](const TopRow& row) {
    return row.cells.size() <= width && filled(row) >= usual && typed_cells(row, table) > 1;
  });
}

bool is_placeholder(std::string_view name) {
  static const RE2 placeholder(R"((?i)(column|col|field|spalte|colonne|unnamed:|_c|[fvx])[ _.]?\d+)");
  return RE2::FullMatch(trim(name), placeholder);
}

std::size_t choose_header(std::span<const TopRow> rows, const ColumnNames& columns,
                          std::optional<std::int64_t> line) {
  if (line) {
    const auto found = std::ranges::find(rows, *line, &TopRow::line);
    if (found == rows.end())
      throw Error(
          ErrorKind::input,
          fmt::format("the header is said to be line {}, which is blank or not among the first {} rows",
                      *line, header_candidates_max),
          {}, "check the source's header");
    return static_cast<std::size_t>(found - rows.begin());
  }
  if (columns.size() == 0) return guess_header(rows);
  std::size_t best = 0;
  std::size_t best_score = 0;
  for (std::size_t index = 0; index < rows.size() && best_score < columns.size(); ++index) {
    const std::size_t score = columns.score(rows[index].cells);
    // In a file without a header, a value may happen to be a column's name.
    if (score <= best_score || (score == 1 && columns.size() > 1 && weigh(rows.subspan(index)).of_data > 0))
      continue;
    best = index;
    best_score = score;
  }
  return best;
}

std::vector<std::string> names_without_header(const ColumnNames& columns, std::size_t width) {
  if (columns.size() != 0) return columns.placed_names();
  std::vector<std::string> names(width);
  for (std::size_t index = 0; index < width; ++index) names[index] = fmt::format("column_{}", index + 1);
  return names;
}

}  // namespace elek
