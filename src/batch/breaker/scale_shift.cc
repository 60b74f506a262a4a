#include "batch/breaker/scale_shift.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"

namespace elek {
namespace {

std::string describe_factor(double factor) {
  const double size = std::max(factor, 1 / factor);
  const double power = std::pow(10, std::round(std::log10(size)));
  const bool is_round = size / power > 0.5 && size / power < 2;
  const char* guess = !is_round ? "" : power == 100 ? ": cents?" : power == 1000 ? ": another unit?" : "";
  return fmt::format("about {}{:.0f}x{}", factor < 1 ? "1/" : "", is_round ? power : size, guess);
}
}  // namespace

std::optional<std::size_t> magnitude_at(const Chunk& chunk, const Verdict& verdict, std::size_t row,
                                        std::size_t column, Type type) {
  const Value value = chunk.columns[column].values[row];
  if (value.is_null() || (verdict.rejected(row) && !verdict.deferred(row))) return std::nullopt;
  const double number = to_double(value, type);
  return number != 0 ? std::optional(Magnitudes::bin_of(number)) : std::nullopt;
}

double excess_far(const Magnitudes& now, const Magnitudes& usual) {
  const double middle = usual.median();
  return now.share_far_from(middle) - usual.share_far_from(middle);
}

bool has_moved(const Magnitudes& now, const Magnitudes& usual) {
  return std::min(now.count(), usual.count()) >= scale_values_min && excess_far(now, usual) >= 0.2 - 1e-9;
}

std::string describe_move(const Column& column, const Magnitudes& now, const Magnitudes& usual,
                          const std::function<std::string(const Magnitudes& far)>& examples) {
  const double middle = usual.median();
  const bool above = now.far_from(middle, true, false).count() >= now.far_from(middle, false, true).count();
  const Magnitudes far = now.far_from(middle, above, !above);
  return fmt::format(
      "{} has changed its scale ({}): {} of {} lie over tenfold {} the usual {}, {}", column.name,
      describe_factor(far.median() / middle), grouped(far.count()), counted(now.count(), "value"),
      above ? "above" : "below",
      column.sensitive ? "level" : fmt::format("{:g}", std::stod(fmt::format("{:.2g}", middle))),
      examples(far));
}

}  // namespace elek
