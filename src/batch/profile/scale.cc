#include "batch/profile/scale.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <utility>

namespace elek {
namespace {

double log_of_ways(double all, double chosen) {
  int sign = 0;
  return ::lgamma_r(all + 1, &sign) - ::lgamma_r(chosen + 1, &sign) -
         ::lgamma_r(std::max(all - chosen, 0.0) + 1, &sign);
}

// The values of both that lie beyond a limit.
struct Split {
  Split(const Magnitudes& now, const Magnitudes& usual, double limit, bool above)
      : far(now.beyond(limit, above)),
        count(now.count()),
        usual_count(usual.count()),
        usual_far(usual.beyond(limit, above).count()) {}

  [[nodiscard]] double share() const { return far.count() / count; }
  [[nodiscard]] double usual_share() const { return usual_far / usual_count; }
  // That so many of them would be in the batch, if both were drawn alike: Fisher's exact test.
  [[nodiscard]] double chance() const {
    return std::exp(log_of_ways(count, far.count()) + log_of_ways(usual_count, usual_far) -
                    log_of_ways(count + usual_count, far.count() + usual_far));
  }

  Magnitudes far;
  double count;
  double usual_count;
  double usual_far;
};

std::optional<Scale::Move> find_in(const Magnitudes& now, const Magnitudes& usual, bool is_up,
                                   bool looks_closely) {
  constexpr double share_min = 0.2 - 1e-9;
  const double middle = usual.median();
  const auto times = [&](double value, double factor) { return is_up ? value * factor : value / factor; };
  const auto factor_of = [&](double value, double from) { return is_up ? value / from : from / value; };
  const auto gap_before = [&](const Magnitudes& far) {
    return factor_of(far.quantile(is_up ? 0 : 1), usual.quantile(is_up ? 1 : 0));
  };
  const auto moved = [&](const Split& split) {
    const bool has_all_moved = factor_of(now.median(), middle) > 31.6;
    return Scale::Move{middle, is_up, split.far, split.count,
                       (has_all_moved ? now : split.far).median() / middle};
  };
  if (factor_of(now.quantile(is_up ? 1 : 0), middle) <= 10) return std::nullopt;
  if (const Split split(now, usual, times(middle, 10), is_up);
      looks_closely && std::min(split.count, split.usual_count) >= 20 &&
      split.share() - split.usual_share() >= share_min &&
      (split.chance() < 1e-6 || gap_before(split.far) >= 5))
    return moved(split);

  // Far is halfway to a hundredfold, or further where one in a hundred usual values gets there.
  const double spread = std::pow(usual.quantile(0.75) / usual.quantile(0.25), 1.72);
  const Split split(now, usual, times(middle, std::max(spread, 31.6)), is_up);
  const Split halfway(now, usual, times(middle, 31.6), is_up);
  const double whole = factor_of(now.median(), middle);
  // Where no usual value comes near them, few values are enough.
  if (whole >= 60 && split.count >= 3 && gap_before(now) >= 10 && halfway.chance() < 1e-3)
    return moved(halfway);
  if (whole >= 50 && split.count >= 8 && halfway.usual_far == 0 && halfway.chance() < 5e-4)
    return moved(halfway);
  if (whole >= 50 && halfway.usual_share() < 0.25 && halfway.count >= 10 && halfway.chance() < 1e-6 &&
      split.usual_share() < 0.02)
    return moved(halfway);
  if (split.share() < std::min(share_min + (5 * split.usual_share()), 0.75) || split.chance() > 1e-6 ||
      factor_of(split.far.median(), middle) < 60)
    return std::nullopt;
  // If only a part has moved, the rest is as it was.
  const Magnitudes rest = now.beyond(times(middle, 31.6), !is_up);
  return whole >= 50 || factor_of(rest.median(), middle) < 3 ? std::optional(moved(split)) : std::nullopt;
}

std::optional<Scale::Move> find_in(const Magnitudes& now, const Magnitudes& usual, bool looks_closely) {
  return find_in(now, usual, true, looks_closely).or_else([&] {
    return find_in(now, usual, false, looks_closely);
  });
}

double distance(const Magnitudes& now, const Scale::Level& level) {
  return std::abs(std::log(now.median() / level.sizes.median()));
}

void absorb(Scale::Level& level, Magnitudes more) {
  more.shrink_to(500);
  level.sizes.add(more);
  level.sizes.shrink_to(2000);
}

}  // namespace

std::optional<Scale::Move> Scale::find_move(const Magnitudes& now, bool looks_closely) const {
  std::optional<Move> move;
  for (const Level& level : levels) {
    if (level.is_former) continue;
    move = find_in(now, level.sizes, looks_closely);
    if (!move && &level == &levels.back() && !recent.counts.empty()) {
      Magnitudes together = recent;
      together.add(now);
      move = find_in(together, level.sizes, looks_closely);
      if (move) move->has_earlier_batches = true;
    }
    if (!move) break;
  }
  return move;
}

void Scale::learn(const Magnitudes& now, std::int64_t batch) {
  constexpr double enough = 100;
  if (levels.empty()) return absorb(levels.emplace_back(batch), now);
  const auto nearest = std::ranges::min_element(
      levels, {}, [&](const Level& level) { return std::pair(level.is_former, distance(now, level)); });
  if (nearest + 1 != levels.end()) {
    absorb(levels.back(), std::exchange(recent, {}));
    streak = nearest == std::ranges::max_element(levels, {}, &Level::founder) ? 1 : 0;
    std::rotate(nearest, nearest + 1, levels.end());
  }
  Level& level = levels.back();
  recent.add(now);
  if (recent.count() >= enough || level.sizes.count() < enough) absorb(level, std::exchange(recent, {}));
  if (streak != 0) ++streak;
  if (streak <= 6 || level.sizes.count() < enough) return;
  streak = 0;
  for (Level& other : levels) other.is_former = &other != &level && !alternates;
}

void Scale::start_level(const Magnitudes& now, std::int64_t batch) {
  constexpr std::size_t levels_max = 8;
  recent = {};
  if (std::ranges::any_of(levels, [&](const Level& level) {
        return level.is_former && distance(now, level) < std::numbers::ln10;
      }))
    alternates = true;
  if (levels.size() == levels_max) levels.erase(levels.begin());
  absorb(levels.emplace_back(batch), now);
  streak = 1;
}

void Scale::forget(std::int64_t batch) {
  if (std::erase_if(levels, [&](const Level& level) { return level.founder == batch; }) == 0) return;
  recent = {};
  streak = 0;
  for (Level& level : levels) level.is_former = false;
}

}  // namespace elek
