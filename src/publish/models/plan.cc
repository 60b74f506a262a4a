#include "publish/models/plan.h"

#include <fmt/format.h>
#include "base/hash.h"
#include "base/text.h"

namespace elek {

std::int64_t Plan::Counter::in(std::span<const StagedQuery::Tally> tallies) const {
  const StagedQuery::Tally& tally = tallies[stage];
  if (what >= 0) return tally.probes[static_cast<std::size_t>(what)];
  return what == read ? tally.read : tally.kept;
}

std::vector<CheckResult> read_tallies(const Plan& plan, std::span<const StagedQuery::Tally> tallies,
                                      std::vector<StepTrace>& trace) {
  const auto count = [&](const std::optional<Plan::Counter>& counter) {
    return counter.transform([&](Plan::Counter found) { return found.in(tallies); });
  };
  std::vector<CheckResult> results;
  for (const Plan::Step& step : plan.steps) {
    StepTrace counted_step = step.trace;
    counted_step.rows_in = trace.empty() ? *count(step.rows) : trace.back().rows;
    counted_step.rows = count(step.rows).value_or(counted_step.rows_in);
    counted_step.unmatched = count(step.unmatched);
    if (step.paired) counted_step.multiplied = *count(step.paired) - counted_step.rows_in;
    const StepTrace& done = trace.emplace_back(std::move(counted_step));
    const std::string label = fmt::format("step {} ({} {})", trace.size() - 1, done.verb, done.text);
    if (const std::int64_t repeats = count(step.repeats).value_or(0); repeats != 0)
      throw Error(ErrorKind::input,
                  fmt::format("in {}, {} the key and window of another", label,
                              counted(repeats, "row has", "rows have")),
                  {}, "add columns to by, or summarize first");
    if (!step.max_drop) continue;

    const std::int64_t before = count(step.judged).value_or(done.rows_in);
    const std::int64_t dropped =
        step.judged ? *done.unmatched : count(step.paired).value_or(before) - done.rows;
    const double share = before != 0 ? static_cast<double>(dropped) / static_cast<double>(before) : 0;
    CheckResult& result =
        results.emplace_back("max_drop", plan.subject.name,
                             outcome_of(share <= *step.max_drop * (1 + 1e-12), Severity::error), share);
    if (result.outcome == Outcome::pass) continue;
    result.message = fmt::format("{} drops {} of {} ({:.3g}%), and the limit is {:.6g}%", label,
                                 grouped(dropped), counted(before, "row"), 100 * share, 100 * *step.max_drop);
    result.findings = {{hash_of(result.message)}};
  }
  return results;
}

}  // namespace elek
