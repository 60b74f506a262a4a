#include "types/expr/evaluator.h"

#include "types/expr/kernels.h"

namespace elek {

namespace {

bool is(Value value, bool wanted) { return !value.is_null() && (value.integer() != 0) == wanted; }
}  // namespace

Value Evaluator::evaluate(const Expr& expr, std::size_t row) {
  row_ = row;
  fault_ = nullptr;
  if (row % 256 == 0) arena_.clear();
  const Value result = value_of(expr);
  return fault_ != nullptr ? Value::spoilt() : result;
}

std::string Evaluator::fault() const { return describe_fault(*fault_); }

Value Evaluator::combine(const Expr& node, bool decisive) {
  Value result = truth(!decisive);
  for (const Expr& arg : node.args) {
    const Value value = value_of(arg);
    if (is(value, decisive)) return value;
    if (value.is_null()) result = {};
  }
  return result;
}

Value Evaluator::choose(const Expr& node) {
  for (std::size_t index = 0; index + 1 < node.args.size(); index += 2)
    if (is(value_of(node.args[index]), true)) return value_of(node.args[index + 1]);
  return value_of(node.args.back());
}

Value Evaluator::among(const Expr& node) {
  const Value sought = value_of(node.args[0]);
  if (sought.is_null()) return {};
  Value result = truth(false);
  for (const Expr& arg : std::span(node.args).subspan(1)) {
    const Value member = value_of(arg);
    if (member.is_null()) {
      result = {};
    } else if (compare(sought, member, arg.type.storage()) == 0) {
      return truth(true);
    }
  }
  return result;
}

Value Evaluator::strictly(const Expr& node) {
  std::array<Value, 3> operands;
  for (std::size_t index = 0; index < node.args.size(); ++index) {
    operands[index] = value_of(node.args[index]);
    if (operands[index].is_null() && !node.passes_over_nulls()) return {};
  }
  if (node.op == Op::negation) return truth(is(operands[0], false));
  if (node.op < Op::among) {
    const auto order = compare(operands[0], operands[1], node.args[0].type.storage());
    if (node.op == Op::less) return truth(order < 0);
    return truth(node.op == Op::at_most ? order <= 0 : (order == 0) == (node.op == Op::equal));
  }
  const Value result = compute(node, operands, arena_);
  if (result.is_spoilt()) fault_ = &node;
  return result;
}

Value Evaluator::value_of(const Expr& node) {
  switch (node.op) {
    case Op::column: return columns_[node.index].values[row_];
    case Op::literal: return node.value();
    case Op::all_of:
    case Op::any_of: return combine(node, node.op == Op::any_of);
    case Op::is_null: return truth(value_of(node.args[0]).is_null());
    case Op::choose: return choose(node);
    case Op::among: return among(node);
    case Op::coalesce:
      for (const Expr& arg : node.args)
        if (const Value value = value_of(arg); !value.is_null()) return value;
      return {};
    default: return strictly(node);
  }
}

}  // namespace elek
