#pragma once

#include "base/buffer.h"
#include "types/chunk.h"
#include "types/expr/expr.h"

namespace elek {

// Evaluates expressions without aggregates on rows in memory.
class Evaluator {
 public:
  explicit Evaluator(std::span<const Cells> columns) : columns_(columns) {}

  // Spoilt if some part of it has no result. Text lives until the next call.
  Value evaluate(const Expr& expr, std::size_t row);
  // Why the last result was spoilt.
  [[nodiscard]] std::string fault() const;

 private:
  Value value_of(const Expr& node);
  Value combine(const Expr& node, bool decisive);
  Value choose(const Expr& node);
  Value among(const Expr& node);
  Value strictly(const Expr& node);

  std::span<const Cells> columns_;
  std::size_t row_ = 0;
  Arena arena_;
  const Expr* fault_ = nullptr;
};

}  // namespace elek
