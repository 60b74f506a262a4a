#include "store/sqlite/functions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.h"
#include "store/sqlite/dialect.h"
#include "store/sqlite/values.h"
#include "types/expr/kernels.h"
#include "types/packing.h"

namespace elek::sqlite {

namespace {

// What one call site does, read from its last argument once for each statement.
struct Site {
  Expr node;
  Arena arena;
  std::uint8_t calls = 0;
};

std::optional<Expr> read_node(sqlite3_context* context, std::span<sqlite3_value*> args) {
  const auto* name = static_cast<const std::string_view*>(sqlite3_user_data(context));
  Expr node{.op = static_cast<Op>(name - op_names.data())};
  for (const std::string_view word : split(view_of(args.back()).bytes(), ' ')) {
    const auto type = Type::named(word);
    if (!type) return std::nullopt;
    node.args.push_back({.type = *type});
  }
  if (node.args.size() != args.size()) return std::nullopt;
  node.type = node.args.back().type;
  node.args.pop_back();
  return node;
}

void fail(sqlite3_context* context, const std::string& why) {
  sqlite3_result_error(context, (std::string(value_fault) + why).c_str(), -1);
}

void give(sqlite3_context* context, Value value, const Expr& node) {
  if (value.is_spoilt()) return fail(context, describe_fault(node));
  Spelling spelling;
  const SqlValue cell = to_sql(value, node.type, spelling);
  if (const auto* integer = std::get_if<std::int64_t>(&cell.variant()))
    return sqlite3_result_int64(context, *integer);
  if (const auto* real = std::get_if<double>(&cell.variant())) return sqlite3_result_double(context, *real);
  if (cell.is_null()) return;
  const std::string_view text = cell.bytes().empty() ? "" : cell.bytes();
  sqlite3_result_text64(context, text.begin(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

constexpr const char* other_kind = "a column holds another kind of value than its type";

void scalar(sqlite3_context* context, int count, sqlite3_value** values) {
  auto* site = static_cast<Site*>(sqlite3_get_auxdata(context, count - 1));
  if (site == nullptr) {
    auto node = read_node(context, {values, static_cast<std::size_t>(count)});
    if (!node) return fail(context, "the types are missing");
    sqlite3_set_auxdata(context, count - 1, new Site{std::move(*node)},
                        [](void* owned) { delete static_cast<Site*>(owned); });
    site = static_cast<Site*>(sqlite3_get_auxdata(context, count - 1));
    if (site == nullptr) return sqlite3_result_error_nomem(context);
  }
  const Expr& node = site->node;
  std::array<Value, 3> operands;
  for (std::size_t index = 0; index < node.args.size(); ++index) {
    const auto operand = from_sql(view_of(values[index]), node.args[index].type);
    if (!operand) return fail(context, other_kind);
    if (operand->is_null() && !node.passes_over_nulls()) return;
    operands[index] = *operand;
  }
  if (node.op == Op::less) {
    std::array<char, packed_overhead_max> bytes{};
    return sqlite3_result_blob(context, bytes.data(),
                               static_cast<int>(pack_exact(bytes.data(), operands[0].exact()) - bytes.data()),
                               SQLITE_TRANSIENT);
  }
  if (++site->calls == 0) site->arena.clear();
  give(context, compute(node, operands, site->arena), node);
}

// The sum, least or greatest of exact numbers.
struct Accumulator {
  Expr node;
  Value result;
};

void accumulate(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  auto** state = static_cast<Accumulator**>(sqlite3_aggregate_context(context, sizeof(Accumulator*)));
  if (state == nullptr) return sqlite3_result_error_nomem(context);
  if (*state == nullptr) {
    auto node = read_node(context, {values, 2});
    if (!node) return fail(context, "the types are missing");
    *state = new Accumulator{std::move(*node)};
  }
  auto& [node, result] = **state;
  const auto value = from_sql(view_of(values[0]), node.args[0].type);
  if (!value) return fail(context, other_kind);
  if (value->is_null()) return;
  Int128 next = value->exact();
  if (!result.is_null()) {
    if (node.op != Op::sum)
      next = node.op == Op::min ? std::min(next, result.exact()) : std::max(next, result.exact());
    if (node.op == Op::sum && __builtin_add_overflow(next, result.exact(), &next))
      return fail(context, describe_fault(node));
  }
  result = Value::exact(next);
}

void finish(sqlite3_context* context) {
  auto** state = static_cast<Accumulator**>(sqlite3_aggregate_context(context, 0));
  const std::unique_ptr<Accumulator> done(state != nullptr ? *state : nullptr);
  if (done && !done->result.is_null())
    give(context, fitted(done->result.exact(), done->node.type), done->node);
}

// elek_tally(stage, keep, probe...) returns `keep`.
void tally(sqlite3_context* context, int count, sqlite3_value** values) {
  auto& tallies = *static_cast<std::vector<StagedQuery::Tally>*>(sqlite3_user_data(context));
  StagedQuery::Tally& stage = tallies[static_cast<std::size_t>(sqlite3_value_int(values[0]))];
  const int keep = sqlite3_value_int(values[1]);
  ++stage.read;
  stage.kept += keep;
  for (int index = 2; index < count; ++index)
    stage.probes[static_cast<std::size_t>(index) - 2] += sqlite3_value_int(values[index]);
  sqlite3_result_int(context, keep);
}

std::string function_name(Op op) {
  return op == Op::less ? "elek_sort_key" : fmt::format("elek_{}", name_of(op));
}

int operand_count(Op op) {
  constexpr std::array one{Op::less, Op::floor,  Op::ceil, Op::cast, Op::lower, Op::upper,
                           Op::trim, Op::length, Op::sum,  Op::min,  Op::max};
  constexpr std::array three{Op::substr,         Op::replace, Op::split_part, Op::regexp_extract,
                             Op::regexp_replace, Op::shift,   Op::elapsed};
  return std::ranges::contains(one, op) ? 1 : std::ranges::contains(three, op) ? 3 : 2;
}
}  // namespace

void add_functions(Connection& connection) {
  for (const std::string_view& name : op_names) {
    const auto op = static_cast<Op>(&name - op_names.data());
    const bool is_scalar = op == Op::less || (op >= Op::add && op <= Op::wall);
    if (!is_scalar && op < Op::sum) continue;
    connection.check(
        sqlite3_create_function_v2(connection.handle(), function_name(op).c_str(), operand_count(op) + 1,
                                   SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY,
                                   const_cast<std::string_view*>(&name), is_scalar ? scalar : nullptr,
                                   is_scalar ? nullptr : accumulate, is_scalar ? nullptr : finish, nullptr));
  }
}

std::string function_call(const Expr& node, std::span<const std::string> args) {
  std::string types;
  for (const Expr& arg : node.args) types += arg.type.name() + ' ';
  return fmt::format("{}({}, '{}{}')", function_name(node.op), fmt::join(args, ", "), types,
                     node.type.name());
}

std::vector<StagedQuery::Tally> insert_counted(Connection& connection, const std::string& table,
                                               const StagedQuery& query) {
  std::vector<StagedQuery::Tally> tallies;
  tallies.reserve(query.stages.size());
  for (const StagedQuery::Stage& stage : query.stages)
    tallies.push_back({.probes = std::vector<std::int64_t>(stage.probes.size())});
  const auto define = [&](void* state) {
    return sqlite3_create_function_v2(connection.handle(), "elek_tally", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                      state, state != nullptr ? tally : nullptr, nullptr, nullptr, nullptr);
  };
  const auto undefine = [&](void*) { define(nullptr); };
  connection.check(define(&tallies));
  const std::unique_ptr<void, decltype(undefine)> defined(&tallies, undefine);

  const std::string sql = query.sql([&](std::size_t index) {
    const StagedQuery::Stage& stage = query.stages[index];
    std::string condition = stage.keep;
    if (stage.counted)
      condition = fmt::format("elek_tally({}, {}{}{})", index, condition.empty() ? "1" : condition,
                              stage.probes.empty() ? "" : ", ", fmt::join(stage.probes, ", "));
    // Without a fence, SQLite may merge two stages and test their conditions in any order.
    const bool changes_rows =
        !condition.empty() || !stage.join.empty() || !stage.rest.empty() || stage.distinct;
    const bool is_fenced = changes_rows || query.feeds_a_computation(index);
    return query.select(index, condition) +
           std::string(is_fenced && !stage.limit ? dialect().traits.fence : "");
  });
  Statement(connection, fmt::format("INSERT INTO {} {}", table, sql)).step();
  return tallies;
}

}  // namespace elek::sqlite
