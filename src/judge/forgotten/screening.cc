#include "judge/forgotten/screening.h"

#include <ranges>

#include "base/unicode.h"
#include "judge/protect.h"
#include "read/record_decoder.h"
#include "types/spelling/conversion.h"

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

bool Screening::apply(const RowJudge& judge, Chunk& chunk, Verdict& verdict, const BatchFacts& batch) {
  std::size_t row = 0;
  const TestedRow judged = [&](std::size_t column) { return judged_cell(chunk, verdict, row, column); };
  const TestedRow sent = [&](std::size_t column) {
    const Cells& cells = sent_.columns[column];
    return TestedCell{cells.values[row], cells.typed ? cells.typed->type : Type{Kind::text}};
  };
  std::vector<std::size_t> erased;
  std::vector<std::pair<std::size_t, std::size_t>> blanked;  // rows and columns
  bool has_found = false;
  for (; row < chunk.rows(); ++row) {
    Duty duty = tester_.duty_for(judged, sent);
    has_found_its_own |= static_cast<bool>(duty);
    if (verdict.removal(row) || verdict.passed_over(row)) duty.blanked.clear();
    // No cell of such a record can be told, so none can be blanked.
    duty.erases |= duty && verdict.malformed(row);
    const Stray stray = !duty.erases && (verdict.quarantined(row) || depth_ == Depth::forget)
                            ? find_stray(chunk, verdict, row, duty)
                            : Stray::nowhere;
    if (duty.erases || stray == Stray::slipped) {
      erased.push_back(row);
    } else if (duty || stray == Stray::outside_the_contract) {
      has_found |= blank_record(chunk, row, duty.blanked) || (!duty && stray == Stray::outside_the_contract);
      for (const std::size_t column : duty.blanked) blanked.emplace_back(row, column);
    }
  }

  // Rules pass over a spoilt cell, and nothing is derived from one. So the rows are judged again with those.
  const auto spoil = [&] {
    for (const auto& [at, column] : blanked) chunk.columns[column].values[at] = Value::spoilt();
  };
  if (!blanked.empty()) {
    const std::vector<std::int64_t> tolerated = verdict.tolerated;
    chunk.columns = std::move(sent_.columns);
    chunk.carried_hashes.clear();
    for (const auto& [at, column] : blanked)
      if (std::vector<CellForm>& forms = chunk.columns[column].forms; !forms.empty())
        forms[at] = CellForm::plain;
    spoil();
    judge.judge(chunk, verdict, batch);
    spoil();
    verdict.tolerated = tolerated;
  }
  verdict.forgotten_columns = values_.erasing_columns();
  for (const std::size_t at : erased) verdict.forget(at);
  if (!erased.empty()) verdict.close();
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
