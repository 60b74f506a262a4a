#include <fmt/format.h>
#include <fmt/ranges.h>
#include "publish/models/verbs.h"
#include "types/expr/typing.h"

namespace elek::verbs {

// The value less its key's value in the window just before. A row without one is dropped, so that a
// gap can never turn two months into one.
void diff(Chain& chain, const Setting& step, const Setting& value) {
  using namespace typing;
  const Dialect& dialect = chain.dialect;
  if (!chain.scope().window)
    value.fail_at_name("diff compares windows, and these rows have none",
                       "give their table one, and keep it in each group");
  // The second stage takes the earlier values, and must see the columns that the first one leaves.
  chain.pass();
  chain.pass();
  const Scope scope = chain.scope();
  const Window window = *scope.window;
  const Expr current = scope.resolve(value.text(), value.place());
  if (!current.type.is_numeric() && current.type.kind != Kind::date && !current.untyped)
    value.expected("a column of numbers");
  const Setting* as = step.find("as");
  const std::string name = as != nullptr ? column_name(as->text(), as->place()) : current.text + "_diff";
  std::vector<std::string> keys;
  const Setting* by = step.find("by");
  for (const Setting& item : by != nullptr ? by->items() : std::span<const Setting>())
    keys.push_back(dialect.sql(scope.resolve(item.text(), item.place())));
  if (by == nullptr) std::ranges::transform(chain.groups, std::back_inserter(keys), quote_name);
  const Expr start = window_start(scope.columns, window);
  const Expr is_written = in_windows(scope.columns, window, chain.part.written);

  const auto lag = [&](const Expr& lagged) {
    return fmt::format("lag({}) OVER ({}{} ORDER BY {})", dialect.sql(lagged),
                       keys.empty() ? "" : "PARTITION BY ", fmt::join(keys, ", "), dialect.sql(start));
  };
  const Expr earlier =
      chain.attach({"_elek_earlier", current.type, Secrecy::none, current.untyped}, lag(current));
  const Expr earlier_start = chain.attach({"_elek_earlier_window", start.type}, lag(start));
  const Expr just_before = window.every == Period::hour
                               ? shifted(start, Expr::integer(-1), hour)
                               : node(Op::truncate, start.type,
                                      {Expr::string(period_names[std::to_underlying(window.every)]),
                                       shifted(start, Expr::integer(-1), day)});
  const Expr follows =
      choice(Op::coalesce, {logic(Op::all_of, {logic(Op::negation, {is_null(earlier)}),
                                               comparison(Op::equal, {earlier_start, just_before})}),
                            Expr::truth(false)});

  chain.step().rows = chain.counter(Plan::Counter::kept);
  chain.step().judged = chain.counter(0);
  chain.step().unmatched = chain.counter(1);
  chain.step().repeats = chain.counter(2);
  chain.derive({name, arithmetic(Op::subtract, current, earlier)});
  StagedQuery::Stage& stage = chain.plan.query.stages.back();
  stage.counted = true;
  stage.keep = dialect.sql(--chain.diffs_left == 0 && !chain.part.written.all()
                               ? logic(Op::all_of, {is_written, follows})
                               : follows);
  stage.probes = {dialect.sql(is_written),
                  dialect.sql(logic(Op::all_of, {is_written, logic(Op::negation, {follows})})),
                  dialect.sql(comparison(Op::equal, {earlier_start, start}))};
}

}  // namespace elek::verbs
