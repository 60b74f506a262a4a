#include "commands/init/files/stray_rows.h"

#include <re2/re2.h>

#include <cmath>
#include <ranges>

#include "base/text.h"
#include "types/spelling/currency.h"

namespace elek {
namespace {

// Not a number if it is none.
double number_in(std::string_view text) {
  MarksSeen unused;
  const Parsed parsed = parse_number(trim(text), {Kind::real}, DecimalMark::undeclared, unused);
  return parsed ? parsed->value.real() : std::nan("");
}

}  // namespace

bool StrayRows::sets_aside(const Chunk& chunk, std::size_t row, bool is_last) {
  if (!chunk.is_of_a_sheet) return false;
  sums_.resize(chunk.columns.size());
  filled_.resize(chunk.columns.size());
  for (const auto [cells, sum, filled] : std::views::zip(chunk.columns, sums_, filled_)) {
    if (is_last || cells.values[row].is_null()) continue;
    ++filled;
    if (!std::isnan(sum)) sum += number_in(cells.values[row].text());
  }
  if (++rows_ > 1 && !is_last) return false;
  Row& kept = (rows_ == 1 ? first_ : last_).emplace(chunk.origins[row].line);
  for (const Cells& cells : chunk.columns) {
    kept.texts.push_back(cells.values[row].is_null() ? std::nullopt
                                                     : std::optional<std::string>(cells.values[row].text()));
    kept.forms.push_back(cells.forms.empty() ? CellForm::plain : cells.forms[row]);
  }
  return true;
}

bool StrayRows::has_units(const std::vector<ColumnProfile>& profiles) const {
  static const RE2 unit(R"([(\[].*[)\]]|\p{Sc}|%|°.?)");
  std::int64_t words = 0;
  std::int64_t hints = 0;
  for (const auto [profile, text, filled] : std::views::zip(profiles, first_->texts, filled_)) {
    const std::string_view cell = text ? trim(*text) : "";
    const bool has_numbers =
        profile.has_numbers(DecimalMark::point) || profile.has_numbers(DecimalMark::comma);
    if (cell.empty() || cell == "-") {
      // Below it, the column has no gap.
      hints += profile.markers().empty() && filled >= rows_ - 2 ? 1 : 0;
    } else if (has_numbers || profile.has_moments(DateOrder::day_first) ||
               profile.has_moments(DateOrder::month_first)) {
      if ((std::ranges::any_of(cell, is_digit) && !is_letter(cell[0]) && !cell.starts_with('[')) ||
          !currency_beside(cell).empty() || (!has_numbers && std::ranges::any_of(cell, is_digit)) ||
          std::ranges::contains(ColumnProfile::null_markers, cell))
        return false;
      words += has_numbers ? 1 : 0;
      hints += !has_numbers || RE2::FullMatch(cell, unit) ? 1 : 0;
    }
  }
  return rows_ > 3 && words > 0 && words + hints > 1;
}

// 1, 2, 3 ends in its sum too, so the row must also lack something that all others have.
bool StrayRows::has_sums() const {
  bool has_a_sum = false;
  bool is_unlike = false;
  for (const auto [text, sum, filled] : std::views::zip(last_->texts, sums_, filled_)) {
    has_a_sum = has_a_sum ||
                (text && filled > 1 && sum != 0 && std::abs(number_in(*text) - sum) <= 1e-9 * std::abs(sum));
    is_unlike = is_unlike || (!text && filled == rows_ - 1);
  }
  return has_a_sum && (is_unlike || rows_ > 6);
}

StrayRows::Found StrayRows::settle(std::vector<ColumnProfile>& profiles) {
  const auto add = [&](const Row& row) {
    for (const auto [profile, text, form] : std::views::zip(profiles, row.texts, row.forms))
      profile.add({{text ? Value::text(*text) : Value{}}, {form}}, 0);
  };
  Found found{last_ && has_sums()};
  if (last_ && !found.has_a_sum) add(*last_);
  if (first_ && has_units(profiles)) found.line_of_units = first_->line;
  if (first_ && found.line_of_units == 0) add(*first_);
  return found;
}

}  // namespace elek
