#include "batch/profile/scale.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>
#include <tuple>
#include "unit/chance.h"

namespace elek {
namespace {

using Draw = std::function<double(std::mt19937_64&)>;

struct Shape {
  std::string_view name;
  Draw draw;
};

double share_of(std::mt19937_64& engine) { return std::uniform_real_distribution(0.0, 1.0)(engine); }

Draw log_normal(double spread) {
  return [spread](std::mt19937_64& engine) { return std::lognormal_distribution(3.0, spread)(engine); };
}

std::vector<Shape> healthy_shapes() {
  return {
      {"narrow", log_normal(0.3)},
      {"prices", log_normal(1)},
      {"wide", log_normal(3)},
      {"four decades", [](std::mt19937_64& engine) { return std::pow(10, 4 * share_of(engine)); }},
      {"a long tail", [](std::mt19937_64& engine) { return 5 / std::pow(1 - share_of(engine), 1.5); }},
      {"fees and invoices",
       [](std::mt19937_64& engine) { return log_normal(0.5)(engine) * (share_of(engine) < 0.3 ? 100 : 1); }},
  };
}

Magnitudes drawn(std::mt19937_64& engine, const Draw& draw, int count, double factor = 1) {
  Magnitudes sizes;
  for (int value = 0; value < count; ++value) sizes.add(Magnitudes::bin_of(draw(engine) * factor), 1);
  return sizes;
}

// Of so many pairs of files, whose second has the factor.
int held_pairs(int pairs, const Draw& draw, int rows, double factor, bool looks_closely = false) {
  std::mt19937_64 engine(static_cast<std::uint64_t>(rows));
  int held = 0;
  for (int pair = 0; pair < pairs; ++pair) {
    Scale scale;
    scale.learn(drawn(engine, draw, rows), 1);
    held += scale.find_move(drawn(engine, draw, rows, factor), looks_closely) ? 1 : 0;
  }
  return held;
}

TEST(Scale, PassesFilesThatAreDrawnAlike) {
  constexpr int pairs = 2000;
  for (const bool looks_closely : {false, true}) {
    int held = 0;
    for (const auto& [name, draw] : healthy_shapes())
      for (const int rows : {3, 10, 50, 200}) {
        const int here = held_pairs(pairs, draw, rows, 1, looks_closely);
        EXPECT_LE(here, 2) << name << ", " << rows << " rows";
        held += here;
      }
    RecordProperty(looks_closely ? "held when named" : "held", held);
    EXPECT_LE(held, 4);
  }
}

TEST(Scale, HoldsCentsForDollarsAndTheReverse) {
  for (const double factor : {100.0, 0.01, 1000.0})
    for (const auto& [spread, rows, held_min] :
         {std::tuple(0.3, 10, 200), {1.0, 10, 140}, {1.0, 50, 195}, {2.0, 50, 165}, {2.0, 200, 195}})
      EXPECT_GE(held_pairs(200, log_normal(spread), rows, factor), held_min) << spread << ", " << rows;
}

TEST(Scale, PassesGrowth) {
  std::mt19937_64 engine(Chance(1).bits());
  Scale scale;
  for (int day = 0; day < 1000; ++day) {
    const Magnitudes now = drawn(engine, log_normal(1), 40, std::pow(1.01, day));
    ASSERT_FALSE(scale.find_move(now, false)) << day;
    scale.learn(now, day);
  }
}

TEST(Scale, AReleaseTeachesALevelAndAnUndoTakesItBack) {
  std::mt19937_64 engine(Chance(1).bits());
  const auto dollars = [&] { return drawn(engine, log_normal(1), 100); };
  const auto cents = [&] { return drawn(engine, log_normal(1), 100, 100); };
  Scale scale;
  scale.learn(dollars(), 1);
  scale.start_level(cents(), 2);
  EXPECT_FALSE(scale.find_move(cents(), false));
  EXPECT_FALSE(scale.find_move(dollars(), false));

  Scale undone = scale;
  undone.forget(2);
  EXPECT_TRUE(undone.find_move(cents(), false));

  for (int batch = 3; batch < 10; ++batch) scale.learn(cents(), batch);
  EXPECT_TRUE(scale.find_move(dollars(), false));
  scale.start_level(dollars(), 10);
  for (int batch = 11; batch < 30; ++batch) scale.learn(dollars(), batch);
  EXPECT_FALSE(scale.find_move(cents(), false));
}

}  // namespace
}  // namespace elek
