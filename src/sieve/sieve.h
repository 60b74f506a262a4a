#pragma once

#include <vector>

#include "contract/contract.h"
#include "schema/chunk.h"
#include "sieve/cell_parser.h"
#include "sieve/nested.h"
#include "sieve/options.h"
#include "sieve/row_rule.h"
#include "sieve/rule_runner.h"
#include "sieve/verdict.h"

namespace elek {

// Parses, repairs and judges rows, a column at a time. It is pure: no I/O, no clock, and a row's
// verdict depends on no other row. Threads share one. The contract and rules must outlive it.
class Sieve {
 public:
  Sieve(const TableContract& table, const SieveOptions& options, std::span<const RowRule> row_rules = {});

  void judge(Chunk& chunk, Verdict& verdict) const;

  // The rules that only count, in the order of Verdict::tolerated.
  [[nodiscard]] const std::vector<const Expectation*>& tolerances() const { return tolerances_; }

 private:
  struct ColumnJudge {
    const Field* field;
    CellParser parser;
    std::vector<RuleRunner> rules;
    std::optional<NestedJudge> nested;
  };

  void judge_tombstone(const Chunk& chunk, std::uint32_t row, Verdict& verdict) const;

  const TableContract& table_;
  std::span<const RowRule> row_rules_;
  bool load_totals_;
  bool tombstones_delete_;
  std::vector<ColumnJudge> columns_;
  std::vector<const Expectation*> tolerances_;
};

}  // namespace elek
