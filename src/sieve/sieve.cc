#include "sieve/sieve.h"

#include <algorithm>

#include "sieve/totals_row.h"

namespace elek {
namespace {

// Whether the column's values are matched with others, and so need one spelling of each accent.
bool identifies(const TableContract& table, std::size_t column) {
  return std::ranges::contains(table.key, column) || std::ranges::contains(table.unique, column) ||
         std::ranges::any_of(table.relationships, [&](const Relationship& link) {
           return std::ranges::contains(link.from, column);
         });
}

}  // namespace

Sieve::Sieve(const TableContract& table, const SieveOptions& options, std::span<const RowRule> row_rules)
    : table_(table),
      row_rules_(row_rules),
      load_totals_(options.load_totals),
      tombstones_delete_(options.tombstones_delete) {
  for (std::size_t column = 0; column < table.fields.size(); ++column) {
    const Field& field = table.fields[column];
    std::vector<RuleRunner> rules;
    rules.reserve(field.rules.size());
    for (const Rule& rule : field.rules)
      if (!is_about_size(field, rule)) rules.emplace_back(rule, field.column.type, !options.strict);
    std::ranges::stable_partition(rules, &RuleRunner::enumerates);
    for (const RuleRunner& runner : rules)
      if (const auto& tolerance = runner.rule().tolerance) tolerances_.push_back(&*tolerance);
    columns_.push_back({&field, CellParser(field, options, identifies(table, column)), std::move(rules)});
    if (field.column.type.kind == Kind::json) columns_.back().nested.emplace(field, options);
  }
}

void Sieve::judge_tombstone(const Chunk& chunk, std::uint32_t row, Verdict& verdict) const {
  const auto is_null = [&](std::size_t column) { return chunk.columns[column].values[row].is_null(); };
  if (!tombstones_delete_) {
    verdict.refuse_removal(row,
                           "the message has no value, which deletes its key only under on_change: update");
  } else if (std::ranges::contains(chunk.malformed, row, &Chunk::Malformed::row) ||
             std::ranges::any_of(table_.key, is_null)) {
    verdict.refuse_removal(row, "the message has no value, and its key cannot be read as the table's key");
  }
}

void Sieve::judge(Chunk& chunk, Verdict& verdict) const {
  verdict.reset(chunk.rows(), tolerances_.size());
  for (const std::uint32_t row : chunk.tombstones) verdict.mark_removal(row);
  for (const Chunk::Malformed& record : chunk.malformed)
    verdict.reject_whole(record.row, {"", "record", record.message});
  if (chunk.may_end_in_totals && !load_totals_ && is_totals_row(chunk, chunk.rows() - 1, table_))
    verdict.reject_whole(
        chunk.rows() - 1,
        {"", "totals", "this is a row of totals; if it is data, set the source's totals to load"});

  RuleRunner::Rows rows;
  auto tolerated = verdict.tolerated.begin();
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const ColumnJudge& judge = columns_[column];
    Cells& cells = chunk.columns[column];
    judge.parser.parse(cells, chunk, verdict);
    if (judge.nested) judge.nested->judge(cells, chunk, verdict);
    for (const RuleRunner& runner : judge.rules) {
      runner.run(cells.values, rows);
      for (const std::uint32_t row : rows.repaired) verdict.mark_repaired(row);
      if (runner.rule().tolerance) {
        *tolerated++ =
            std::ranges::count_if(rows.failed, [&](std::uint32_t row) { return !verdict.malformed(row); });
        continue;
      }
      for (const std::uint32_t row : rows.failed)
        verdict.reject({row, &judge.field->column, cells.values[row], &runner.rule()});
    }
  }
  for (const RowRule& rule : row_rules_) rule.judge(chunk, table_, verdict);
  for (const std::uint32_t row : chunk.tombstones) judge_tombstone(chunk, row, verdict);
  verdict.close();
}

}  // namespace elek
