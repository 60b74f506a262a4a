#include "judge/forgotten/screening.h"

#include <ranges>

#include "base/unicode.h"
#include "judge/protect.h"
#include "read/record_decoder.h"

namespace elek {

Screening::Screening(const ForgottenValues& values, const Chunk& chunk, Depth depth)
    : input_(values.input()), values_(values), depth_(depth) {
  sent_.columns = chunk.columns;
}

TestedCell Screening::judged_cell(const Chunk& chunk, const Verdict& verdict, std::size_t row,
                                  std::size_t column) const {
  const Column& described = input_.sent.fields[column].column;
  const Value value = chunk.columns[column].values[row];
  if (!value.is_null() && chunk.has_stored_rows && input_.protection.covers(column))
    return {value, {Kind::text}, is_a_hash(value.text())};
  if (!value.is_spoilt()) return {value, described.type};
  for (const Violation& violation : verdict.violations_of(row))
    if (violation.column == &described && std::holds_alternative<Misfit>(violation.cause))
      return {violation.value, {Kind::text}};
  for (const Chunk::Carried& carried : chunk.carried_hashes)
    if (carried.column == column && carried.row == row && input_.protection.hashes(column))
      return {carried.value, {Kind::text}, true};
  return {};
}

// A row that can be split is about whoever its own column names. The order of Samira from the country Jordan
// is not the user Jordan's, unless the reasons against it show that its cells have slipped.
Screening::Stray Screening::find_stray(const Chunk& chunk, const Verdict& verdict, std::size_t row,
                                       const Duty& duty) {
  std::string spare;
  const auto readings = [&](std::string_view text) { return readings_of(text, input_.read.encoding); };
  const std::set<std::string> record = readings(chunk.raw(row, spare));
  const bool is_malformed = verdict.malformed(row);
  Stray stray = Stray::nowhere;
  for (const auto [index, group] : std::views::enumerate(tester_.groups())) {
    const auto search = [&](const std::set<std::string>& texts, Rarity least = Rarity::distinctive) {
      return tester_.search(static_cast<std::size_t>(index), texts, least);
    };
    const auto found =
        search(record, is_malformed && depth_ == Depth::forget ? Rarity::common : Rarity::distinctive);
    if (!found) continue;
    if (is_malformed) return Stray::slipped;
    const auto is_blamed = [&](std::size_t column, bool for_its_type) {
      return std::ranges::any_of(verdict.violations_of(row), [&](const Violation& violation) {
        return violation.column_name() == input_.sent.fields[column].column.name &&
               (!for_its_type || std::holds_alternative<Misfit>(violation.cause));
      });
    };
    const RecordCells cells = cells_of(sent_, row);
    const auto text_of = [&](const auto& is_wanted) {
      std::string text;
      for (std::size_t column = 0; column < input_.sent.fields.size(); ++column)
        if (is_wanted(column) && !std::ranges::contains(duty.blanked, column))
          text += cells[column].text.value_or("") + '\n';
      return readings(text);
    };
    const bool is_address = found == Rarity::address;
    const bool names_nobody = std::ranges::none_of(
        group.columns, [&](std::size_t column) { return cells[column].text.value_or("").contains('@'); });
    const bool is_own_blamed =
        std::ranges::any_of(group.columns, [&](std::size_t column) { return is_blamed(column, false); });
    const auto may_have_slipped = [&](std::size_t column) {
      if (is_address && names_nobody && verdict.quarantined(row)) return !duty;
      return is_blamed(column, !is_address && !is_own_blamed);
    };
    if (search(text_of(may_have_slipped))) return Stray::slipped;
    if (is_address && !search(text_of([](std::size_t) { return true; }))) stray = Stray::outside_the_contract;
  }
  return stray;
}

bool Screening::blank_record(Chunk& chunk, std::size_t row, std::span<const std::size_t> columns) const {
  RecordCells cells = cells_of(sent_, row);
  cells.resize(input_.sent.fields.size());
  bool had_a_value = false;
  for (const std::size_t column : columns)
    had_a_value |= std::exchange(cells[column], {std::nullopt, CellForm::blanked}).text.has_value();
  for (const auto [cell, field] : std::views::zip(cells, input_.sent.fields)) {
    // With escapes in their place, the bytes would pass when the row is judged again.
    if (cell.text && !is_utf8(*cell.text)) cell = {printable(*cell.text), CellForm::unreadable};
    if (field.takes_any_json()) spell_string_as_json(cell);
  }
  chunk.blanked[row] = {{columns.begin(), columns.end()},
                        to_blanked_record(cells, input_.flattener->names())};
  return had_a_value;
}

void Screening::learn_key(const Duty& duty, const TestedRow& row) {
  const std::vector<std::size_t>& key = input_.sent.key;
  std::vector<TestedCell> cells(key.size());
  std::ranges::transform(key, cells.begin(), row);
  if (key.empty() || std::ranges::any_of(cells, &Value::is_null, &TestedCell::value)) return;
  for (const auto& [id, salt] : duty.unaware)
    learnt.emplace(id, digests_of(input_, salt, Digests::Form::learnt, key, {&cells, 1}));
}

// Rules pass over a spoilt cell, and nothing is derived from one.
void Screening::judge_again(const RowJudge& judge, Chunk& chunk, Verdict& verdict, const BatchFacts& batch) {
  const auto spoil = [&] {
    for (const auto& [row, blanked] : chunk.blanked) {
      for (const std::size_t column : blanked.columns) {
        Cells& cells = chunk.columns[column];
        cells.values[row] = Value::spoilt();
        if (!cells.forms.empty()) cells.forms[row] = CellForm::plain;
      }
    }
  };
  const std::vector<std::int64_t> tolerated = verdict.tolerated;
  chunk.columns = std::move(sent_.columns);
  chunk.carried_hashes.clear();
  spoil();
  judge.judge(chunk, verdict, batch);
  spoil();
  verdict.tolerated = tolerated;
}

// A migration may have made a blanked column part of the key.
void Screening::reject_rows_without_a_key(const Chunk& chunk, Verdict& verdict) const {
  for (const std::size_t column : input_.sent.key) {
    if (!values_.may_blank(column)) continue;
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      if (!verdict.rejected(row) && judged_cell(chunk, verdict, row, column).value.is_null())
        verdict.reject(row,
                       {input_.sent.fields[column].column.name, "required",
                        "forget has blanked it, and the key needs it; discard the row, or forget it whole"});
  }
}

bool Screening::apply(const RowJudge& judge, Chunk& chunk, Verdict& verdict, const BatchFacts& batch) {
  std::size_t row = 0;
  const TestedRow judged = [&](std::size_t column) { return judged_cell(chunk, verdict, row, column); };
  const TestedRow sent = [&](std::size_t column) {
    const Cells& cells = sent_.columns[column];
    // A file's own moments may have another unit than elek's.
    if (cells.typed && cells.typed->type.is_temporal()) return TestedCell();
    return TestedCell{cells.values[row], cells.typed ? cells.typed->type : Type{Kind::text}};
  };
  std::vector<std::size_t> erased;
  bool has_found = false;
  for (; row < chunk.rows(); ++row) {
    Duty duty = tester_.duty_for(judged, sent);
    has_found_its_own |= static_cast<bool>(duty);
    duty.blanks = duty.blanks && !verdict.removal(row) && !verdict.passed_over(row);
    // No cell of such a record can be told, so none can be blanked.
    duty.erases |= duty.blanks && verdict.malformed(row);
    const Stray stray = !duty.erases && (verdict.quarantined(row) || depth_ == Depth::forget)
                            ? find_stray(chunk, verdict, row, duty)
                            : Stray::nowhere;
    if (duty.erases || stray == Stray::slipped) {
      erased.push_back(row);
    } else if (duty.blanks || stray == Stray::outside_the_contract) {
      // A record may have columns that have left the contract.
      const bool is_as_sent = depth_ == Depth::forget && !is_blanked_record(chunk.origins[row].raw);
      has_found |= blank_record(chunk, row, duty.blanked) || !duty || is_as_sent;
      learn_key(duty, judged);
    }
  }
  if (!chunk.blanked.empty()) judge_again(judge, chunk, verdict, batch);
  reject_rows_without_a_key(chunk, verdict);
  verdict.forgotten_columns = values_.erasing_columns();
  for (const std::size_t at : erased) verdict.forget(at);
  verdict.close();
  return has_found || !erased.empty();
}

bool has_forgotten_value(const ForgottenValues& values, std::string_view text, Rarity least) {
  if (values.empty() || text.empty()) return false;
  ForgottenValues::Tester tester(values);
  const std::set<std::string> readings = readings_of(text, values.input().read.encoding);
  return std::ranges::any_of(std::views::iota(0UZ, tester.groups().size()), [&](std::size_t group) {
    return tester.search(group, readings, least).has_value();
  });
}

}  // namespace elek
