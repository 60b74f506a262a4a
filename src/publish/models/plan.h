#pragma once

#include "publish/models/definition.h"

namespace elek {

// The windows that a build writes, and those that it has to read for them.
struct Part {
  WindowSet written = WindowSet::everything();
  WindowSet read = WindowSet::everything();
};

// A chain of verbs, compiled for one store and one part.
struct Plan {
  // Where a count is found among the query's tallies.
  struct Counter {
    static constexpr int read = -2;
    static constexpr int kept = -1;
    std::size_t stage;
    int what;  // or the index of a probe

    [[nodiscard]] std::int64_t in(std::span<const StagedQuery::Tally> tallies) const;
  };
  struct Step {
    StepTrace trace;  // without its counts
    std::optional<double> max_drop;
    std::optional<Counter> rows;  // nothing if the step keeps each row
    std::optional<Counter> unmatched;
    std::optional<Counter> paired;   // of a join: its rows before the unmatched ones are dropped
    std::optional<Counter> judged;   // of a diff: its rows that are not merely read for the next window
    std::optional<Counter> repeats;  // of a diff
  };

  Subject subject;
  StagedQuery query;
  std::vector<Step> steps;
  std::string order_by;       // of the stored rows, if the chain ends sorted
  std::string listing_order;  // if it does not: an ORDER BY that shows the same rows in every store

  // How the work can be split by window.
  std::string whole_because;  // empty if it can
  Period every = Period::day;
  int reach = 0;                // how many later windows a row affects
  std::vector<bool> by_window;  // for each input: whether its rows affect only their own windows
};

// Throws a usage Error that points into the definition.
Plan compile(const ModelDefinition& model, const Catalog& catalog, const Dialect& dialect,
             const Part& part = {});

// Fills in the trace, and returns the results of `max_drop`. Throws an Error of kind `input` if a diff is
// ambiguous.
std::vector<CheckResult> read_tallies(const Plan& plan, std::span<const StagedQuery::Tally> tallies,
                                      std::vector<StepTrace>& trace);

}  // namespace elek
