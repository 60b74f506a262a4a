#include "judge/closing_rows.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include <ranges>
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

bool is_subtotal_label(std::string_view text) {
  if (text.size() < 8) return false;
  return std::ranges::any_of(std::array<std::string_view, 6>{"subtotal", "sub-total", "sub total",
                                                             "sous-total", "zwischensumme", "ara toplam"},
                             [&](std::string_view label) {
                               return to_lower(text[2]) == label[2] &&
                                      equal_ignoring_case(text.substr(0, label.size()), label);
                             });
}

bool is_totals_label(std::string_view text) {
  constexpr std::array<std::string_view, 25> labels{
      "average",      "mean",        "median",  "durchschnitt", "mittelwert",    "moyenne", "total",
      "totals",       "grand total", "totales", "sum",          "summe",         "gesamt",  "gesamtsumme",
      "insgesamt",    "razem",       "totale",  "totaal",       "total général", "suma",    "toplam",
      "genel toplam", "итого",       "合计",    "合計"};
  static const RE2 of_something(R"((?i:(grand )?totals?) (of |for |[a-z\d]).*)");  // but not "Total Recall"
  text = trim(text.ends_with(')') ? text.substr(0, text.rfind('(')) : text);
  if (text.ends_with(':')) text = trim(text.substr(0, text.size() - 1));
  return std::ranges::contains(labels, fold(text)) || is_subtotal_label(text) ||
         RE2::FullMatch(text, of_something);
}

// As a spreadsheet labels the sum of a group: "Rome Total".
bool ends_in_total(std::string_view text) {
  return text.size() > 6 && (text.ends_with(" Total") || text.ends_with(" Ergebnis"));
}

// Every row is asked, so nearly all must fail on two bytes, and without a branch on the text's length.
// The letters are the first two of `is_subtotal_label`'s labels, and the last two of `ends_in_total`'s.
bool may_name_a_subtotal(std::string_view text) {
  if (text.size() < 3) return false;
  const auto is_among = [](char letter, std::string_view letters) {
    std::uint32_t set = 0;
    for (const char member : letters) set |= 1U << (member & 31);
    return (set >> (letter & 31)) & 1U;
  };
  return ((is_among(text[0], "sza") & is_among(text[1], "uowr")) |
          (is_among(text[text.size() - 2], "ai") & is_among(text.back(), "ls"))) != 0;
}

// A line that is drawn across the table.
bool is_a_rule(std::string_view text) {
  return (text.starts_with('-') || text.starts_with('=')) && text.size() > 2 &&
         text.find_first_not_of("-=") == std::string_view::npos;
}

// What stands beside a label of totals, in place of a group's name.
bool is_filler(std::string_view text) {
  static const RE2 filler(R"((?i)[-–—*]+|n/?a|all|\d[\d,.]* \pL+s)");
  return RE2::FullMatch(text, filler);
}

// A row that has at most one text, and else only numbers.
struct Labelled {
  std::string_view label;
  bool has_numbers = false;
  bool has_gaps = false;
  bool is_listed = false;  // the label is in a column whose values the contract lists, and so judges
};

std::optional<Labelled> as_labelled(const Chunk& chunk, std::size_t row, const TableContract& table) {
  Labelled found;
  for (std::size_t column = 0; column < table.fields.size(); ++column) {
    const Value cell = chunk.columns[column].values[row];
    if (cell.is_null() || trim(cell.text()).empty()) {
      found.has_gaps = true;
      continue;
    }
    const bool is_plain = std::ranges::none_of(cell.text(), is_letter) && is_ascii(cell.text().substr(0, 2));
    if (table.fields[column].column.type.is_numeric() && (is_plain || !found.label.empty())) {
      found.has_numbers = true;
    } else if (found.label.empty()) {
      found.label = trim(cell.text());
      found.is_listed = enumerates(table.fields[column]);
    } else if (!is_filler(trim(cell.text()))) {
      return std::nullopt;
    }
  }
  return found;
}

bool is_totals(const std::optional<Labelled>& row) {
  return row && row->has_numbers && !row->is_listed &&
         (is_totals_label(row->label) || (row->has_gaps && ends_in_total(row->label)));
}

bool announces_a_note(std::string_view text) {
  static const RE2 note(
      R"((?is)([*†©#]|\(c\) |\(\d+ rows?|(sources?|notes?|quelle|kaynak|stand|fuente|remarks?) ?:|copyright\b|end of )"
      R"(|(generated|exported|printed|created|downloaded|last updated)\b.*(\d| by )|page \d+ of|\d[\d,]* (rows?|records?)\b|(total|record|row)s? ?(count|rows|records)? ?:).*)");
  return text.contains(' ') && RE2::FullMatch(text, note);
}

// These are also names, so they count only beside a label that is not.
bool is_a_statistic(std::string_view text) {
  return std::ranges::contains(std::array<std::string_view, 5>{"min", "max", "minimum", "maximum", "count"},
                               fold(text));
}

// A closing line that may have anything in its other cells.
bool is_a_trailer(const Chunk& chunk, std::size_t row, const TableContract& table) {
  static const RE2 trailer(R"(TRAILER|EOF|(?i:(generated|exported|printed) (by|on|at)\b.*))");
  const Value first = chunk.columns[0].values[row];
  return !first.is_null() && !enumerates(table.fields[0]) && RE2::FullMatch(trim(first.text()), trailer);
}

bool is_ruled(const Chunk& chunk, std::size_t row) {
  return chunk.columns.size() > 1 && std::ranges::count_if(chunk.columns, [&](const Cells& cells) {
                                       return !cells.values[row].is_null() &&
                                              is_a_rule(trim(cells.values[row].text()));
                                     }) == std::ssize(chunk.columns);
}

bool follows_a_gap(const Chunk& chunk, std::size_t row) {
  const auto is_apart = [&](std::size_t at) {
    return chunk.origins[at].line >
           chunk.origins[at - 1].line + 1 + std::ranges::count(chunk.origins[at - 1].raw, '\n');
  };
  // Some files have a blank line after every row.
  return row > 1 && is_apart(row) && !is_apart(row - 1);
}

void add_tail(const Chunk& chunk, const TableContract& table, std::vector<ClosingRow>& found) {
  constexpr std::size_t sums_max = 8;
  const std::int64_t first_line =
      chunk.origins.back().line - static_cast<std::int64_t>(Chunk::tail_lines) + 3;
  std::vector<ClosingRow> tail;  // from the end
  std::size_t closing = 0;       // how many of those are known to be no data
  for (const std::size_t row : std::views::iota(0UZ, chunk.rows()) | std::views::reverse) {
    if (chunk.origins[row].line < first_line ||
        std::cmp_equal(std::ranges::count(tail, false, &ClosingRow::is_note), sums_max))
      break;
    if (row > 0 && closing == tail.size() && is_a_trailer(chunk, row, table)) {
      tail.push_back({row, true});
      closing = tail.size();
      continue;
    }
    const auto labelled = as_labelled(chunk, row, table);
    if (!labelled || labelled->label.empty()) break;
    const bool is_alone = !labelled->has_numbers;
    const bool only_notes_follow = std::ranges::all_of(tail, &ClosingRow::is_note);
    tail.push_back({row, is_alone});
    const bool is_note = is_alone && only_notes_follow && table.fields.size() > 1 && row > 0 &&
                         (announces_a_note(labelled->label) ||
                          (follows_a_gap(chunk, row) && std::ranges::count(labelled->label, ' ') > 2));
    // Before the rows that come after it are taken for sums too, there must be something to sum up.
    const bool joins_the_sums = closing != 0 && closing + 1 == tail.size() && !tail[closing - 1].is_note &&
                                labelled->has_gaps && is_a_statistic(labelled->label);
    if (is_note || joins_the_sums || (is_totals(labelled) && (row > 1 || closing + 1 == tail.size())))
      closing = tail.size();
  }
  found.insert(found.end(), tail.begin(), tail.begin() + static_cast<std::ptrdiff_t>(closing));
}

}  // namespace

bool enumerates(const Field& field) {
  return std::ranges::any_of(field.rules, [](const Rule& rule) {
    return !rule.tolerance && std::holds_alternative<OneOf>(rule.tests.front());
  });
}

bool hints_at_a_sum(std::string_view label) {
  static const RE2 word(
      R"((?i)\btota+l|\bsum(me|a|ma)?\b|^all\b|overall|gesamt|totaal|toplam|итог|всего|[合総总][計计])");
  return RE2::PartialMatch(label, word);
}

std::vector<ClosingRow> find_closing_rows(const Chunk& chunk, const TableContract& table) {
  std::vector<ClosingRow> found;
  if (!chunk.is_of_a_sheet || chunk.rows() == 0) return found;
  if (chunk.may_end_in_totals) add_tail(chunk, table, found);
  const auto text = std::ranges::find_if(
      table.fields, [](const Field& field) { return field.column.type.kind == Kind::text; });
  const std::vector<Value>& labels =
      chunk.columns[text != table.fields.end() ? static_cast<std::size_t>(text - table.fields.begin()) : 0]
          .values;
  for (std::size_t row = 0, end = chunk.rows() - found.size(); row < end; ++row) {
    if (labels[row].is_null()) continue;
    const std::string_view label = labels[row].text();
    if (may_name_a_subtotal(label) && (is_subtotal_label(label) || ends_in_total(label)) &&
        is_totals(as_labelled(chunk, row, table)))
      found.push_back({row, false});
    if (is_a_rule(label) && is_ruled(chunk, row)) found.push_back({row, true});
  }
  return found;
}

}  // namespace elek
