#include <fmt/format.h>
#include "base/hash.h"
#include "base/text.h"
#include "publish/checks/kinds.h"
#include "publish/checks/window_check.h"
#include "types/expr/parser.h"
#include "types/expr/typing.h"

namespace elek {

namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// `volume` and `drift` fail if a window's row count, or a group's sum, is too far from the recent median.
class DriftCheck final : public WindowCheck {
 public:
  DriftCheck(Heading heading, const Setting& entry, const Subject& subject, Expr measure, std::string what,
             double within, bool sensitive = false)
      : WindowCheck(std::move(heading), entry, subject, entry.find("by"), std::move(measure)),
        what_(std::move(what)),
        within_(within),
        sensitive_(sensitive) {}

 private:
  [[nodiscard]] std::string settings() const override {
    return fmt::format("drift {}{}", within_, sensitive_ ? " masked" : "");
  }

  static double measure_in(const Measures& window, std::string_view key) {
    const auto found = window.find(std::string(key));
    return found != window.end() ? found->second.value : 0;
  }

  [[nodiscard]] bool is_near(double measured, double usual) const {
    return std::abs(measured - usual) <= std::abs(usual) * within_ * (1 + 1e-12);
  }

  [[nodiscard]] CheckResult compare(const Measures& window, Windows recent, Windows alike) const override {
    std::map<std::string_view, std::pair<std::string_view, std::vector<double>>> groups;
    for (const Measures* earlier : recent) {
      for (const auto& [key, measure] : *earlier) {
        groups[key].first = measure.group;
        groups[key].second.push_back(measure.value);
      }
    }
    CheckResult found{.value = 0};
    bool is_excused = false;
    for (auto& [key, history] : groups) {
      auto& [group, values] = history;
      // A group that is new, or often absent, has no usual level.
      if (values.size() < min_history() || 2 * values.size() <= recent.size()) continue;
      const double usual = median(std::move(values));
      const double measured = measure_in(window, key);
      const double distance = usual != 0 ? std::abs((measured - usual) / usual) : (measured != 0 ? 1 : 0);
      const bool fails = !is_near(measured, usual);
      if (fails && std::ranges::any_of(alike, [&](const Measures* other) {
            return is_near(measured, measure_in(*other, key));
          })) {
        is_excused = true;
        continue;
      }
      if (fails)
        found.findings.push_back({hash_of(key) + (measured > usual ? 1 : 0), std::abs(measured - usual)});
      if ((fails && found.findings.size() == 1) ||
          (distance > *found.value && (fails || found.findings.empty())))
        found = {.value = distance,
                 .group = std::string(group),
                 .measured = measured,
                 .baseline = usual,
                 .findings = std::move(found.findings)};
    }
    if (is_excused) found.message = like_its_weekday;
    if (!found.findings.empty()) found.message = describe(found);
    if (sensitive_) found.measured = found.baseline = std::nullopt;
    return found;
  }

  [[nodiscard]] std::string describe(const CheckResult& worst) const {
    const std::int64_t others = std::ssize(worst.findings) - 1;
    // The sum of a group of one is its value.
    const auto spelt = [&](double sum) {
      return sensitive_ ? std::string(masked_text) : fmt::format("{:.12g}", sum);
    };
    return fmt::format(
        "{}{}{} is {}, {}{} the usual {}, and the limit is {:.6g}%{}", what_,
        worst.group.empty() ? "" : " for ", worst.group, spelt(*worst.measured),
        *worst.baseline != 0 ? fmt::format("{:.1f}% ", 100 * *worst.value) : "",
        *worst.measured > *worst.baseline ? "above" : "below", spelt(*worst.baseline), 100 * within_,
        others != 0 ? fmt::format("; {} off too", counted(others, "more group is", "more groups are")) : "");
  }

  std::string what_;
  double within_;
  bool sensitive_;
};
}  // namespace

std::shared_ptr<const Check> read_volume_check(Check::Heading heading, const Setting& entry,
                                               const Subject& subject) {
  return std::make_shared<DriftCheck>(std::move(heading), entry, subject,
                                      typing::node(Op::count, {Kind::integer}, {}), "the row count",
                                      entry.at("volume").share());
}

std::shared_ptr<const Check> read_drift_check(Check::Heading heading, const Setting& entry,
                                              const Subject& subject) {
  const Setting& name = entry.at("drift");
  const Expr column = Scope{subject.columns}.resolve(name.text(), name.place());
  if (!column.untyped && !column.type.is_numeric()) name.expected("a column of numbers");
  return std::make_shared<DriftCheck>(std::move(heading), entry, subject, typing::sum_of(column, true),
                                      "the sum of " + column.text, entry.at("within").share(),
                                      subject.columns[column.index].secrecy == Secrecy::sums);
}

}  // namespace elek
