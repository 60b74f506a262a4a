#include <fmt/format.h>
#include "base/text.h"
#include "ledger/publishing/checks.h"
#include "publish/checks/kinds.h"
#include "publish/checks/offenders.h"
#include "types/expr/parser.h"
#include "types/expr/typing.h"

namespace elek {

namespace {

// `assert: expr` fails if a row makes it false. It reads only the windows that have changed.
class AssertCheck final : public Check {
 public:
  AssertCheck(Heading heading, std::string text, Expr condition)
      : Check(std::move(heading)), text_(std::move(text)), condition_(std::move(condition)) {}

  [[nodiscard]] bool reads_windows() const override { return true; }

  [[nodiscard]] std::vector<CheckResult> evaluate(const CheckContext& context) const override {
    Transaction& transaction = context.transaction;
    const auto& window = context.subject.window;
    ledger::Reader place = reader(context, transaction.dialect().sql(condition_));
    WindowSet changed = place.changes(0);
    if (!changed.empty() && (!window || changed.scattered(window->every))) changed = WindowSet::everything();

    ledger::Verdicts verdicts;
    if (!changed.empty())
      if (const auto ran = search(context, changed, verdicts); !ran)
        return {result(context, false, std::nullopt, "it has no result: " + ran.error())};
    for (const auto& [start, kept] : ledger::read_verdicts(transaction, place.name())) {
      if (changed.contains(start)) {
        ledger::write_verdict(transaction, place.name(), start, nullptr);
      } else {
        verdicts.emplace(start, kept);
      }
    }
    std::vector<CheckResult> results;
    for (const auto& [start, verdict] : verdicts) {
      if (changed.contains(start)) ledger::write_verdict(transaction, place.name(), start, &verdict);
      results.push_back(result_in(context, start, verdict.result));
    }
    place.catch_up();
    return results.empty() ? std::vector{result(context, true, 0, "")} : results;
  }

 private:
  [[nodiscard]] std::string example(const Subject& subject, SqlRow row) const {
    std::string values;
    for (const std::size_t index : condition_.columns()) {
      const Column& column = subject.columns[index];
      values += fmt::format("{} {} is {}", values.empty() ? ", such as where" : " and", column.name,
                            shown(row[index].is_null() ? Value{} : Value::text(row[index].text()),
                                  {.secrecy = column.secrecy}));
    }
    return values;
  }

  std::expected<void, std::string> search(const CheckContext& context, const WindowSet& windows,
                                          ledger::Verdicts& found) const {
    using namespace typing;
    const Subject& subject = context.subject;
    const Dialect& dialect = context.transaction.dialect();
    Expr offends = logic(Op::negation, {condition_});
    Expr start = cast(Expr::null(), {Kind::integer});
    if (subject.window) {
      offends = logic(Op::all_of, {in_windows(subject.columns, *subject.window, windows), offends});
      const Type timestamp{Kind::timestamp};
      start = node(Op::elapsed, start.type,
                   {Expr::literal(Value::exact(-subject.window->phase()), timestamp),
                    cast(window_start(subject.columns, *subject.window), timestamp), Expr::integer(1)});
    }
    std::map<Micros, Offenders> offenders;
    auto ran = context.transaction.run_guarded(
        fmt::format("SELECT {}, {} FROM {} WHERE {}", quote_names(subject.columns), dialect.sql(start),
                    context.rows(), dialect.sql(offends)),
        heading().time_limit, [&](SqlRow row) {
          const Micros window = row.back().maybe_integer().value_or(Window::none);
          // The least example is the same in whatever order the rows come.
          std::string& least = found[window].result.message;
          least = offenders[window].add(row) ? example(subject, row) : std::min(least, example(subject, row));
        });
    for (const auto& [window, rows] : offenders) {
      CheckResult& kept = found[window].result;
      kept = {
          .value = rows.count(),
          .message = fmt::format("{} is false in {}{}", text_, counted(rows.count(), "row"), kept.message),
          .findings = rows.findings()};
    }
    return ran;
  }

  std::string text_;
  Expr condition_;
};
}  // namespace

std::shared_ptr<const Check> read_assert_check(Check::Heading heading, const Setting& entry,
                                               const Subject& subject) {
  const Setting& source = entry.at("assert");
  if (entry.find("timeout") == nullptr) heading.time_limit = hour;
  return std::make_shared<AssertCheck>(std::move(heading), std::string(trim(source.spelling())),
                                       parse_condition(source, {subject.columns, subject.window}));
}

}  // namespace elek
