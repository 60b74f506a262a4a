#pragma once

#include "expr/expr.h"
#include "sieve/verdict.h"

namespace elek {

// An entry of the pipeline's `rules`. A row breaks it if the condition is false, or cannot be computed.
struct RowRule {
  std::string name;
  std::string text;
  Expr condition;

  void judge(const Chunk& chunk, const TableContract& table, Verdict& verdict) const;
};

}  // namespace elek
