#include "store/typed_transaction.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace elek {

// One query counts all stages, so that the store computes each of them once for it.
std::vector<StagedQuery::Tally> TypedTransaction::count(const StagedQuery& query, const std::string& stages) {
  std::vector<StagedQuery::Tally> tallies(query.stages.size());
  std::vector<std::string> counters;
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    const StagedQuery::Stage& stage = query.stages[index];
    if (!stage.counted) continue;
    std::string counts = fmt::format("count(*) AS n, count(*) FILTER (WHERE {}) AS kept",
                                     stage.keep.empty() ? "true" : stage.keep);
    for (std::size_t probe = 0; probe < stage.probes.size(); ++probe)
      counts += fmt::format(", count(*) FILTER (WHERE {}) AS p{}", stage.probes[probe], probe);
    counters.push_back(fmt::format("(SELECT {} FROM {} AS l) AS c{}", counts, query.input(index), index));
  }
  run(fmt::format("{}SELECT * FROM {}", stages, fmt::join(counters, ", ")), {}, [&](SqlRow row) {
    std::size_t next = 0;
    for (std::size_t index = 0; index < tallies.size(); ++index) {
      if (!query.stages[index].counted) continue;
      tallies[index].read = row[next++].integer();
      tallies[index].kept = row[next++].integer();
      tallies[index].probes.resize(query.stages[index].probes.size());
      for (std::int64_t& probe : tallies[index].probes) probe = row[next++].integer();
    }
  });
  return tallies;
}

std::vector<StagedQuery::Tally> TypedTransaction::insert_counted(const std::string& table,
                                                                 const StagedQuery& query) {
  // Without a fence, a later condition may be tested on rows that an earlier one drops.
  const auto render = [&](std::size_t index) {
    const StagedQuery::Stage& stage = query.stages[index];
    const bool guards =
        (!stage.keep.empty() || !stage.join.empty() || query.feeds_a_computation(index)) && !stage.limit;
    return query.select(index, stage.keep) + std::string(guards ? dialect().traits.fence : "");
  };
  std::vector<std::string> names;
  for (const StagedQuery::Output& output : query.stages.back().outputs)
    names.push_back(quote_name(output.name));
  execute(fmt::format("INSERT INTO {} ({}) {}", table, fmt::join(names, ", "), query.sql(render)));
  return count(query, query.with_clause(render));
}

// For a decimal whose size the store cannot tell, such as a sum. Many places come from a division.
Column TypedTransaction::type_by_values(const std::string& table, const std::string& column) {
  constexpr int exact_places_max = 12;
  Column typed{column, {Kind::real}};
  query(
      fmt::format("SELECT max(length(split_part(CAST({0} AS TEXT), '.', 2))), max(abs({0})) < 9e18 FROM {1}",
                  quote_name(column), table),
      {}, [&](SqlRow row) {
        const auto places = static_cast<int>(row[0].integer());
        typed.untyped = row[0].is_null();
        if (typed.untyped || places > exact_places_max) return;
        typed.type = places == 0 && row[1].integer() != 0 ? Type{Kind::integer}
                                                          : Type{Kind::decimal, decimal_digits_max, places};
      });
  return typed;
}

std::vector<Column> TypedTransaction::materialize(std::string_view name, std::string_view sql) {
  const std::string table = dialect().temporary(name);
  execute(fmt::format("CREATE TEMP TABLE {} AS {}", quote_name(name), sql));
  const TableShape shape = describe(name);
  std::vector<Column> columns;
  for (const TableShape::Column& found : shape.columns) {
    const bool is_open = found.type == Type{Kind::decimal};
    const Column& column = columns.emplace_back(is_open ? type_by_values(table, found.name)
                                                        : Column{found.name, found.type.value_or(Type{})});
    const std::string type = dialect().column_type(column.type);
    if (!equal_ignoring_case(found.declared, type))
      execute(fmt::format("ALTER TABLE {0} ALTER COLUMN {1} TYPE {2} USING CAST({1} AS {2})", table,
                          quote_name(column.name), type));
  }
  return columns;
}

}  // namespace elek
