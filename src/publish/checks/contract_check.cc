// The contract's rules on a whole table: each measures one number and holds it against a threshold.
#include <fmt/format.h>

#include "publish/checks/check.h"

namespace elek {
namespace {

std::string span_text(double seconds) {
  if (seconds >= 2 * 86'400) return fmt::format("{:.4g} days", seconds / 86'400);
  return seconds >= 7200 ? fmt::format("{:.3g} hours", seconds / 3600)
                         : fmt::format("{:.0f} seconds", seconds);
}

class ContractCheck final : public Check {
 public:
  explicit ContractCheck(const TableCheck& rule)
      : Check({rule.expectation.name, rule.expectation.severity, rule.place}), rule_(rule) {}

  void validate(const CheckContext& context) const override {
    if (const auto* query = std::get_if<TableCheck::Query>(&rule_.measure))
      validate_query(context, query->sql);
  }

  [[nodiscard]] std::vector<CheckResult> evaluate(const CheckContext& context) const override {
    return {std::visit([&](const auto& measure) { return this->judge(context, measure); }, rule_.measure)};
  }

 private:
  [[nodiscard]] CheckResult against_threshold(const CheckContext& context, std::string_view what,
                                              double value) const {
    const Threshold& threshold = rule_.expectation.threshold;
    return result(context, threshold.holds(value), value,
                  fmt::format("{} {}", what, threshold.describe(value)));
  }

  [[nodiscard]] CheckResult judge(const CheckContext& context, TableCheck::RowCount /*measure*/) const {
    return against_threshold(
        context, "the row count",
        static_cast<double>(context.transaction.integer("SELECT count(*) FROM " + context.table())));
  }

  [[nodiscard]] CheckResult judge(const CheckContext& context, const TableCheck::Query& query) const {
    std::int64_t rows = 0;
    std::optional<double> value;
    bool is_null = true;
    const auto ran =
        context.transaction.run_guarded(expand(context, query.sql), heading().time_limit, [&](SqlRow row) {
          ++rows;
          value = row[0].number();
          is_null = row[0].is_null();
        });
    if (!ran) return result(context, false, std::nullopt, "its query did not finish: " + ran.error());
    if (is_null && rows <= 1)
      return {name(), context.subject.name, Outcome::skipped, {}, "its query returns no value"};
    if (rows > 1 || !value)
      return result(context, false, std::nullopt, "its query must return one number or truth value");
    return against_threshold(context, "the result of its query", *value);
  }

  [[nodiscard]] CheckResult judge(const CheckContext& context, TableCheck::Freshness freshness) const {
    const Column& column = context.subject.columns[freshness.column];
    Value newest;
    context.transaction.select(
        fmt::format("SELECT max({}) FROM {}", quote_name(column.name), context.table()), {&column.type, 1},
        [&](std::span<const Value> row) { newest = row[0]; });
    if (newest.is_null())
      return {name(), context.subject.name, Outcome::skipped, {}, "the table has no " + column.name + " yet"};
    const Micros moment = newest.integer() * (column.type.kind == Kind::date ? day : 1);
    const auto age = static_cast<double>(floor_div(now() - moment, second));
    return result(context, rule_.expectation.threshold.holds(age), age,
                  fmt::format("the newest {} is {} old, more than the service level allows", column.name,
                              span_text(age)),
                  {{static_cast<std::uint64_t>(moment)}});
  }

  TableCheck rule_;
};

}  // namespace

std::shared_ptr<const Check> make_check(const TableCheck& rule) {
  return std::make_shared<ContractCheck>(rule);
}

}  // namespace elek
