#include "spec/contract/threshold.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace elek {
namespace {

constexpr std::array<std::string_view, 8> operator_keys{
    "mustBe",         "mustNotBe",           "mustBeGreaterThan", "mustBeGreaterOrEqualTo",
    "mustBeLessThan", "mustBeLessOrEqualTo", "mustBeBetween",     "mustNotBeBetween"};
constexpr std::array<std::string_view, 8> operator_words{"be",          "not be",         "be more than",
                                                         "be at least", "be less than",   "be at most",
                                                         "lie between", "not lie between"};

// A query may answer true or false.
double operand(const Setting& setting) {
  const std::string word = to_lower(setting.text());
  return word == "true" || word == "false" ? static_cast<double>(setting.flag()) : setting.number();
}

}  // namespace

std::span<const std::string_view> Threshold::keys() { return operator_keys; }

Threshold Threshold::read(const Setting& rule) {
  Threshold threshold;
  if (const Setting* unit = rule.find("unit"))
    threshold.percent_ = unit->text() == "%" || to_lower(unit->text()).starts_with("percent");
  for (std::size_t index = 0; index < operator_keys.size(); ++index) {
    const Setting* limit = rule.find(operator_keys[index]);
    if (limit == nullptr) continue;
    const auto op = static_cast<Operator>(index);
    if (op < Operator::between) {
      threshold.conditions_.push_back({op, operand(*limit)});
      continue;
    }
    const auto ends = limit->items();
    if (ends.size() != 2 || ends[0].number() >= ends[1].number())
      limit->expected("two numbers, the smaller first, as in [0, 10]");
    threshold.conditions_.push_back({op, ends[0].number(), ends[1].number()});
  }
  return threshold;
}

Threshold Threshold::at_most(double limit) {
  Threshold threshold;
  threshold.conditions_.push_back({Operator::at_most, limit});
  return threshold;
}

bool Threshold::holds(double value) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    switch (condition.op) {
      case Operator::equal: return value == condition.limit;
      case Operator::unequal: return value != condition.limit;
      case Operator::above: return value > condition.limit;
      case Operator::at_least: return value >= condition.limit;
      case Operator::below: return value < condition.limit;
      case Operator::at_most: return value <= condition.limit;
      case Operator::between: return value > condition.limit && value < condition.upper;
      case Operator::outside: return value <= condition.limit || value >= condition.upper;
    }
    std::unreachable();
  });
}

bool Threshold::demands_zero() const {
  return holds(0) && std::ranges::any_of(conditions_, [&](const Condition& condition) {
           const bool caps = condition.op == Operator::equal || condition.op == Operator::at_most ||
                             condition.op == Operator::below;
           return caps && (percent_ ? condition.limit == 0 : !holds(1) && condition.limit <= 1);
         });
}

std::string Threshold::describe() const {
  const std::string_view unit = percent_ ? "%" : "";
  std::string text;
  for (const Condition& condition : conditions_) {
    text += fmt::format("{} {} {}{}", text.empty() ? "must" : " and",
                        operator_words[std::to_underlying(condition.op)], condition.limit, unit);
    if (condition.op >= Operator::between) text += fmt::format(" and {}{}", condition.upper, unit);
  }
  return text;
}

std::string Threshold::describe(double value) const {
  const bool on_an_end = std::ranges::any_of(conditions_, [&](const Condition& condition) {
    return condition.op == Operator::between && (value == condition.limit || value == condition.upper);
  });
  return fmt::format("is {}, and {}{}", percent_ ? fmt::format("{:.4g}%", value) : fmt::to_string(value),
                     describe(), on_an_end ? " (the standard excludes both ends)" : "");
}

}  // namespace elek
