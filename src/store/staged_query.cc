#include "store/staged_query.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "store/sql.h"

namespace elek {

bool StagedQuery::Stage::computes() const {
  return std::ranges::any_of(outputs,
                             [](const Output& output) { return output.sql != quote_name(output.name); });
}

void StagedQuery::prune() {
  for (std::size_t index = stages.size() - 1; index > 0; --index) {
    Stage& before = stages[index - 1];
    if (before.distinct) continue;
    const Stage& stage = stages[index];
    std::string reads =
        fmt::format("{} {} {} {}", stage.join, stage.keep, stage.rest, fmt::join(stage.probes, " "));
    for (const Output& output : stage.outputs) reads += output.sql;
    std::vector<Output> needed;
    std::ranges::copy_if(before.outputs, std::back_inserter(needed),
                         [&](const Output& output) { return reads.contains(quote_name(output.name)); });
    if (!needed.empty()) before.outputs = std::move(needed);
  }
}

bool StagedQuery::feeds_a_computation(std::size_t index) const {
  return stages[index].computes() &&
         std::ranges::any_of(std::span(stages).subspan(index + 1), &Stage::computes);
}

std::string StagedQuery::input(std::size_t index) const {
  return index == 0 ? source : fmt::format("_elek_{}", index);
}

std::string StagedQuery::select(std::size_t index, const std::string& condition) const {
  const Stage& stage = stages[index];
  std::vector<std::string> outputs;
  outputs.reserve(stage.outputs.size());
  for (const auto& [name, sql] : stage.outputs)
    outputs.push_back(sql == quote_name(name) ? sql : sql + " AS " + quote_name(name));
  std::string sql = fmt::format("SELECT {}{} FROM {} AS l{}", stage.distinct ? "DISTINCT " : "",
                                fmt::join(outputs, ", "), input(index), stage.join);
  if (!condition.empty()) sql += " WHERE " + condition;
  return sql + stage.rest + (stage.limit ? fmt::format(" LIMIT {}", *stage.limit) : "");
}

std::string StagedQuery::with_clause(const Render& render) const {
  std::string sql;
  for (std::size_t index = 0; index + 1 < stages.size(); ++index)
    sql += fmt::format("{}\n  {} AS ({})", index == 0 ? "WITH" : ",", input(index + 1), render(index));
  return sql.empty() ? sql : sql + '\n';
}

std::string StagedQuery::sql(const Render& render) const {
  return with_clause(render) + render(stages.size() - 1);
}

std::string StagedQuery::sql() const {
  return sql([&](std::size_t index) { return select(index, stages[index].keep); });
}

}  // namespace elek
