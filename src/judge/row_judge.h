#pragma once

#include <vector>

#include "judge/cell_parser.h"
#include "judge/computed_cells.h"
#include "judge/nested.h"
#include "judge/row_rule.h"
#include "judge/rule_runner.h"
#include "judge/verdict.h"
#include "spec/contract/contract.h"
#include "spec/input.h"
#include "spec/spelling_options.h"
#include "types/chunk.h"

namespace elek {

// Parses, repairs and judges rows, a column at a time. It is pure: no I/O, no clock, and a row's
// verdict depends on no other row. Threads share one. The contract and rules must outlive it.
class RowJudge {
 public:
  RowJudge(const TableContract& table, const SpellingOptions& options,
           std::span<const RowRule> row_rules = {});

  // For rows as they are sent, which it also cleans and derives.
  RowJudge(const Input& input, Doubts doubts);

  void judge(Chunk& chunk, Verdict& verdict, const BatchFacts& batch = {}) const;

  // The rules that only count, in the order of Verdict::tolerated.
  [[nodiscard]] const std::vector<const Expectation*>& tolerances() const { return tolerances_; }

 private:
  struct ColumnJudge {
    std::size_t index;
    const Field* field;
    CellParser parser;
    std::vector<RuleRunner> rules;
    std::optional<NestedJudge> nested;
  };

  void add_column(std::size_t column, const SpellingOptions& options);
  void judge_cells(Chunk& chunk, Verdict& verdict) const;
  // Whether the chunk has only a hash of the column's values, or nothing.
  [[nodiscard]] bool is_hidden(const Chunk& chunk, std::size_t column) const;
  void judge_tombstone(const Chunk& chunk, std::uint32_t row, Verdict& verdict) const;

  const TableContract& table_;
  const Input* input_ = nullptr;
  std::span<const RowRule> row_rules_;
  bool load_totals_;
  bool tombstones_delete_;
  std::vector<ColumnJudge> columns_;  // the derived ones last
  std::vector<const Expectation*> tolerances_;
};

}  // namespace elek
