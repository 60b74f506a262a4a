#include "judge/row_judge.h"

#include <fmt/format.h>

#include <algorithm>

#include "judge/closing_rows.h"
#include "judge/protect.h"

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

RowJudge::RowJudge(const TableContract& table, const SpellingOptions& options,
                   std::span<const RowRule> row_rules)
    : table_(table),
      row_rules_(row_rules),
      load_totals_(options.load_totals),
      tombstones_delete_(options.tombstones_delete) {
  for (std::size_t column = 0; column < table.fields.size(); ++column) add_column(column, options);
}

RowJudge::RowJudge(const Input& input, Doubts doubts)
    : table_(input.sent),
      input_(&input),
      row_rules_(input.rules),
      load_totals_(input.spelling.load_totals),
      tombstones_delete_(input.spelling.tombstones_delete) {
  const SpellingOptions options = input.spelling.with(doubts);
  for (std::size_t column = 0; column < table_.fields.size(); ++column)
    if (input.shaping.derivation_of(column) == nullptr) add_column(column, options);
  // No sender has spelt these.
  for (const ComputedColumn& derived : input.shaping.derived)
    add_column(derived.column, {.uuids = options.uuids});
}

void RowJudge::add_column(std::size_t column, const SpellingOptions& options) {
  const Field& field = table_.fields[column];
  std::vector<RuleRunner> rules;
  rules.reserve(field.rules.size());
  for (const Rule& rule : field.rules)
    if (!is_about_size(field, rule)) rules.emplace_back(rule, field.column.type, !options.strict);
  std::ranges::stable_partition(rules, &RuleRunner::enumerates);
  for (const RuleRunner& runner : rules)
    if (const auto& tolerance = runner.rule().tolerance) tolerances_.push_back(&*tolerance);
  columns_.push_back(
      {column, &field,
       CellParser(field, options, identifies(table_, column), std::ranges::contains(options.uuids, column)),
       std::move(rules)});
  if (field.column.type.kind == Kind::json) columns_.back().nested.emplace(field, options);
}

bool RowJudge::is_hidden(const Chunk& chunk, std::size_t column) const {
  return chunk.has_stored_rows && input_->protection.covers(column);
}

void RowJudge::judge_tombstone(const Chunk& chunk, std::uint32_t row, Verdict& verdict) const {
  const auto is_null = [&](std::size_t column) { return chunk.columns[column].values[row].is_null(); };
  if (!tombstones_delete_) {
    verdict.refuse_removal(row,
                           "the message has no value, which deletes its key only under on_change: update");
  } else if (std::ranges::binary_search(chunk.doubted_tombstones, row)) {
    verdict.refuse_removal(
        row, "the message has no value, and the topic's keys have not been seen to be the table's");
  } else if (std::ranges::contains(chunk.malformed, row, &Chunk::Malformed::row) ||
             std::ranges::any_of(table_.key, is_null)) {
    verdict.refuse_removal(row, "the message has no value, and its key cannot be read as the table's key");
  }
}

void RowJudge::judge_cells(Chunk& chunk, Verdict& verdict) const {
  RuleRunner::Rows rows;
  auto tolerated = verdict.tolerated.begin();
  for (const ColumnJudge& judge : columns_) {
    if (is_hidden(chunk, judge.index)) continue;
    if (input_ != nullptr && !chunk.has_stored_rows)
      if (const ComputedColumn* derived = input_->shaping.derivation_of(judge.index))
        derive_cells(*derived, table_, chunk, verdict);
    Cells& cells = chunk.columns[judge.index];
    judge.parser.parse(cells, chunk, verdict);
    if (judge.nested) judge.nested->judge(cells, chunk, verdict);
    for (const RuleRunner& runner : judge.rules) {
      runner.run(cells.values, rows);
      for (const std::uint32_t row : rows.repaired) verdict.mark_repaired(row, judge.field->column);
      if (runner.rule().tolerance) {
        *tolerated++ =
            std::ranges::count_if(rows.failed, [&](std::uint32_t row) { return !verdict.malformed(row); });
        continue;
      }
      for (const std::uint32_t row : rows.failed)
        verdict.reject({row, &judge.field->column, cells.values[row], &runner.rule()});
    }
  }
}

void RowJudge::judge(Chunk& chunk, Verdict& verdict, const BatchFacts& batch) const {
  verdict.reset(chunk.rows(), tolerances_.size());
  for (const std::uint32_t row : chunk.tombstones) verdict.mark_removal(row);
  for (const std::uint32_t row : chunk.passed_over) verdict.pass_over(row);
  for (const auto [row, is_note] :
       load_totals_ ? std::vector<ClosingRow>() : find_closing_rows(chunk, table_)) {
    verdict.reject_whole(row, {"", "totals",
                               fmt::format("this is {}; if it is data, set the source's totals to load",
                                           is_note ? "a note below the table" : "a row of totals"),
                               RecordKind::totals});
    if (is_note) chunk.cut_short.reset();
  }
  for (const std::int64_t line : batch.sum_lines)
    if (const auto sum = std::ranges::find(chunk.origins, line, &Chunk::Origin::line);
        sum != chunk.origins.end())
      verdict.reject_whole(
          static_cast<std::size_t>(sum - chunk.origins.begin()),
          {"", "totals", "this row sums up the others; if it is data, set the source's totals to load",
           RecordKind::totals});
  for (const Chunk::Malformed& record : chunk.malformed)
    verdict.reject_whole(record.row, {"", "record", record.message});

  if (input_ != nullptr && !chunk.has_stored_rows)
    clean_cells(input_->shaping.cleaned, table_, chunk, verdict);
  if (chunk.has_carried_cells) take_carried_cells(*input_, chunk);
  if (input_ != nullptr && (input_->shaping.reads_date || input_->shaping.reads_file))
    append_facts(batch, chunk);
  judge_cells(chunk, verdict);
  chunk.columns.resize(columns_.size());
  for (const RowRule& rule : row_rules_)
    if (!chunk.has_stored_rows ||
        std::ranges::none_of(rule.condition.columns(),
                             std::bind_front(&RowJudge::is_hidden, this, std::cref(chunk))))
      apply_rule(rule, chunk, table_, verdict);
  for (const std::uint32_t row : chunk.tombstones) judge_tombstone(chunk, row, verdict);
  verdict.close();
}

}  // namespace elek
