#include "judge/rule_runner.h"

#include <algorithm>

#include "base/unicode.h"

namespace elek {
namespace {

// A rule has at most one list, in its first test.
const ValueList& list_of(const Rule& rule) {
  static const ValueList none;
  if (const auto* list = std::get_if<OneOf>(&rule.tests.front())) return *list;
  if (const auto* present = std::get_if<Present>(&rule.tests.front())) return present->missing;
  return none;
}

bool only_reports(const Rule& rule) {
  return rule.tolerance && rule.tolerance->severity == Severity::warning;
}

void find_failures(std::span<Value> values, RuleRunner::Rows& rows, const auto& passes) {
  for (std::uint32_t row = 0; row < values.size(); ++row)
    if (!values[row].is_null() && !passes(values[row], row)) [[unlikely]]
      rows.failed.push_back(row);
}

}  // namespace

RuleRunner::RuleRunner(const Rule& rule, Type type, bool repairs)
    : rule_(&rule),
      type_(type),
      repairs_(repairs && !only_reports(rule)),
      members_(list_of(rule), type.storage()) {}

void RuleRunner::run(std::span<Value> values, Rows& rows) const {
  rows.failed.clear();
  rows.repaired.clear();
  for (const Test& test : rule_->tests)
    std::visit([&](const auto& typed) { this->run(typed, values, rows); }, test);
  if (rule_->tests.size() == 1) return;
  std::ranges::sort(rows.failed);
  rows.failed.erase(std::ranges::unique(rows.failed).begin(), rows.failed.end());
}

void RuleRunner::run(const Bound& bound, std::span<Value> values, Rows& rows) const {
  const auto within = [&](auto number, auto limit) {
    return bound.upper ? number <= limit : number >= limit;
  };
  if (type_.kind == Kind::real) {
    find_failures(values, rows, [&](Value value, auto) { return within(value.real(), bound.limit.real()); });
  } else {
    find_failures(values, rows,
                  [&](Value value, auto) { return within(value.exact(), bound.limit.exact()); });
  }
}

// A nested value stands here as the number of its items or members.
void RuleRunner::run(const SizeLimit& size, std::span<Value> values, Rows& rows) const {
  find_failures(values, rows, [&](Value value, auto) {
    if (type_.kind == Kind::text && size.upper && value.text().size() <= size.limit) return true;
    const std::size_t count =
        type_.kind == Kind::text ? character_count(value.text()) : static_cast<std::size_t>(value.integer());
    return size.upper ? count <= size.limit : count >= size.limit;
  });
}

void RuleRunner::run(const OneOf& /*list*/, std::span<Value> values, Rows& rows) const {
  find_failures(values, rows, [&](Value& value, std::uint32_t row) {
    if (members_.contains(value)) [[likely]]
      return true;
    const auto member =
        repairs_ && type_.kind == Kind::text ? members_.resembling(value.text()) : std::nullopt;
    if (!member) return false;
    value = Value::text(*member);
    rows.repaired.push_back(row);
    return true;
  });
}

void RuleRunner::run(const Present& /*present*/, std::span<Value> values, Rows& rows) const {
  for (std::uint32_t row = 0; row < values.size(); ++row)
    if (values[row].is_null() ? !values[row].is_spoilt() : members_.contains(values[row]))
      rows.failed.push_back(row);
}

void RuleRunner::run(const Predicate& predicate, std::span<Value> values, Rows& rows) {
  find_failures(values, rows, [&](Value value, auto) { return predicate.holds(value); });
}

}  // namespace elek
