#include "commands/init/stray_rows.h"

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

bool StrayRows::has_units(const std::vector<ColumnProfile>& profiles, const SpellingOptions& options) const {
  std::int64_t units = 0;
  for (const auto [profile, text] : std::views::zip(profiles, first_->texts)) {
    if (!text || profile.type(options).kind == Kind::text) continue;
    if (text->empty() || is_digit(text->front()) || !std::isnan(number_in(*text)) ||
        !currency_beside(*text).empty() || !profile.type(options).is_numeric() ||
        std::ranges::contains(ColumnProfile::null_markers, *text))
      return false;
    ++units;
  }
  return rows_ > 3 && units > 1;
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

std::vector<StrayRows::Found> StrayRows::settle(std::vector<ColumnProfile>& profiles,
                                                const SpellingOptions& options) {
  std::vector<Found> found;
  const auto settle_row = [&](const Row& row, bool is_stray, const char* what) {
    if (is_stray) return found.push_back({row.line, what});
    for (const auto [profile, text, form] : std::views::zip(profiles, row.texts, row.forms))
      profile.add({{text ? Value::text(*text) : Value{}}, {form}}, 0);
  };
  if (last_) settle_row(*last_, has_sums(), "the sum of the rows above it");
  if (first_) settle_row(*first_, has_units(profiles, options), "units, or a second header");
  return found;
}

}  // namespace elek
