#include "feeds/database/counter_gaps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace elek::database {

std::string number_text(long double number) {
  return fmt::format("{:.{}f}", number, number == std::floor(number) ? 0 : 9);
}

CounterGaps::CounterGaps(const nlohmann::json& earlier) {
  for (const nlohmann::json& gap : earlier) gaps_.push_back({gap[0], gap[1], gap[2]});
}

std::string CounterGaps::condition(const std::string& quoted_column) const {
  std::string terms;
  for (const Gap& gap : gaps_)
    terms += fmt::format(" OR ({0} > {1} AND {0} < {2})", quoted_column, gap.after, gap.before);
  return terms;
}

void CounterGaps::add(std::optional<long double> from, std::span<const long double> numbers, Micros time) {
  constexpr std::size_t rows_max = 10'000;  // a transaction that was open is among the latest
  constexpr std::size_t new_gaps_max = 40;
  constexpr std::size_t gaps_max = 400;
  std::erase_if(gaps_, [&](const Gap& gap) { return time - gap.seen_at > hour; });
  if (numbers.empty()) return;
  long double last = from.value_or(std::min(numbers[0] - 1, 0.0L));
  if (!from && numbers.size() > rows_max) last = (numbers = numbers.last(rows_max))[0];
  std::vector<std::pair<long double, long double>> found;
  for (const long double number : numbers) {
    if (number > last && number != last + 1) found.emplace_back(last, number);
    last = std::max(last, number);
  }
  // Where there are many, neighbours are taken as one, with the rows between them.
  for (const auto some :
       std::views::chunk(found, static_cast<std::ptrdiff_t>(1 + (found.size() / new_gaps_max))))
    gaps_.push_back({number_text(some.front().first), number_text(some.back().second), time});
  if (gaps_.size() > gaps_max) gaps_.erase(gaps_.begin(), gaps_.end() - gaps_max);
}

nlohmann::json CounterGaps::state() const {
  nlohmann::json state = nlohmann::json::array();
  for (const Gap& gap : gaps_) state.push_back({gap.after, gap.before, gap.seen_at});
  return state;
}

}  // namespace elek::database
