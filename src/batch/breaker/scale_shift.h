#pragma once

#include <functional>

#include "batch/breaker/magnitudes.h"
#include "judge/verdict.h"

namespace elek {

// It takes this many values on each side to say that a column has changed its unit.
constexpr std::int64_t scale_values_min = 20;

// The bin of a value that counts towards its column's scale.
std::optional<std::size_t> magnitude_at(const Chunk& chunk, const Verdict& verdict, std::size_t row,
                                        std::size_t column, Type type);

// How much larger the share of values is that lie over tenfold from the usual median.
double excess_far(const Magnitudes& now, const Magnitudes& usual);
bool has_moved(const Magnitudes& now, const Magnitudes& usual);

// `examples` gets the values that lie far off, and spells a few.
std::string describe_move(const Column& column, const Magnitudes& now, const Magnitudes& usual,
                          const std::function<std::string(const Magnitudes& far)>& examples);

}  // namespace elek
