#include "types/window.h"
#include <fmt/format.h>

namespace elek {

void Window::set_zone(const Zone& given) {
  zone = given_zone = given;
  if (every != Period::hour) return;
  const Micros offset = given.wall(20'000 * day) - (20'000 * day);  // in 2024, and so for good
  const Micros minutes = (offset - (floor_div(offset, hour) * hour)) / minute;
  zone = minutes == 0 ? Zone{} : Zone::named(fmt::format("+00:{:02}", minutes)).value_or(Zone{});
}

std::string Window::label(Micros start) const {
  return start == none ? "" : timestamp_text(start - phase()).substr(0, every == Period::hour ? 19 : 10);
}

std::string Window::definition(std::span<const Column> columns) const {
  return fmt::format("{} by {} in {}", columns[column].name, period_names[std::to_underlying(every)],
                     zone.name());
}

void WindowSet::add(Micros start) {
  constexpr std::size_t listed_max = 20'000;
  if (!all_) starts_.insert(start);
  if (starts_.size() > listed_max) *this = everything();
}

void WindowSet::add(const WindowSet& more) {
  if (more.all_) *this = everything();
  for (const Micros start : more.starts_) add(start);
}

WindowSet WindowSet::widened(int count, Period every) const {
  WindowSet wider = *this;
  for (Micros start : starts_) {
    for (int step = 0; step < std::abs(count) && start != Window::none; ++step) {
      start = count > 0 ? period_end(start, every) : period_start(start - 1, every);
      if (start >= earliest_moment && start <= latest_moment) wider.add(start);
    }
  }
  return wider;
}

std::vector<std::pair<Micros, Micros>> WindowSet::ranges(Period every) const {
  std::vector<std::pair<Micros, Micros>> ranges;
  for (const Micros start : starts_) {
    if (start == Window::none) continue;
    if (ranges.empty() || ranges.back().second != start) ranges.emplace_back(start, start);
    ranges.back().second = period_end(start, every);
  }
  return ranges;
}

}  // namespace elek
