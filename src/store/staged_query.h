#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace elek {

// A query as stages, each of which reads the one before it as `l`, and can count the rows that it reads.
struct StagedQuery {
  struct Output {
    std::string name;
    std::string sql;
  };
  struct Stage {
    std::vector<Output> outputs;
    std::string join;  // a stage that joins has no condition and is not counted
    std::string keep;  // a condition on the rows read
    std::string rest;  // GROUP BY or ORDER BY
    std::optional<std::int64_t> limit;
    bool distinct = false;
    bool counted = false;
    std::vector<std::string> probes;  // further conditions, whose rows are only counted

    // A store that merged it into the next stage would copy such an expression to each place that reads it.
    [[nodiscard]] bool computes() const;
  };
  // Of one counted stage.
  struct Tally {
    std::int64_t read = 0;
    std::int64_t kept = 0;
    std::vector<std::int64_t> probes;
  };

  std::string source;  // what the first stage reads
  std::vector<Stage> stages;

  // Leaves out the columns that no later stage reads.
  void prune();
  // Whether the stage must be kept apart from the next. The last that computes need not, as the cost then
  // cannot multiply.
  [[nodiscard]] bool feeds_a_computation(std::size_t index) const;
  // What the stage of this index reads.
  [[nodiscard]] std::string input(std::size_t index) const;
  // One stage, with another condition in place of its own.
  [[nodiscard]] std::string select(std::size_t index, const std::string& condition) const;
  // A store may have its own way to spell the stage of an index.
  using Render = std::function<std::string(std::size_t index)>;
  // All stages but the last.
  [[nodiscard]] std::string with_clause(const Render& render) const;
  [[nodiscard]] std::string sql(const Render& render) const;
  [[nodiscard]] std::string sql() const;
};

}  // namespace elek
