#include "judge/verdict.h"

#include <algorithm>
#include <utility>
#include "types/line.h"

namespace elek {

std::string_view Violation::column_name() const {
  if (const auto* const* worded = std::get_if<const Reason*>(&cause)) return (*worded)->column;
  return column->name;
}

std::string_view Violation::rule_name() const {
  if (const auto* const* worded = std::get_if<const Reason*>(&cause)) return (*worded)->rule;
  if (const auto* const* rule = std::get_if<const Rule*>(&cause)) return (*rule)->name;
  if (const auto* misfit = std::get_if<Misfit>(&cause)) {
    if (*misfit == Misfit::needs_repair) return "strict";
    return *misfit == Misfit::not_utf8 || *misfit == Misfit::has_nul ? "encoding" : "type";
  }
  return "required";
}

Reason Violation::reason() const {
  if (const auto* const* worded = std::get_if<const Reason*>(&cause)) return **worded;
  Reason reason{column->name, std::string(rule_name()), "a value is required"};
  if (const auto* const* rule = std::get_if<const Rule*>(&cause))
    reason.message = shown(value, *column) + ' ' + (*rule)->complaint;
  if (const auto* misfit = std::get_if<Misfit>(&cause))
    reason.message = shown(value, {.secrecy = column->secrecy}) + ' ' +
                     explain(*misfit, column->type, value.is_null() ? "" : value.text());
  return reason;
}

void Verdict::reset(std::size_t rows, std::size_t tolerances) {
  flags_.assign(rows, 0);
  violations_.clear();
  repaired_.clear();
  worded_.clear();
  marks = {};
  tolerated.assign(tolerances, 0);
}

void Verdict::reject(std::size_t row, Reason reason) {
  if (malformed(row)) return;
  worded_.push_back(std::make_unique<Reason>(std::move(reason)));
  reject({static_cast<std::uint32_t>(row), nullptr, {}, worded_.back().get()});
}

void Verdict::reject_whole(std::size_t row, Reason reason) {
  reject(row, std::move(reason));
  flags_[row] |= whole_flag;
}

void Verdict::refuse_removal(std::size_t row, std::string why) {
  flags_[row] = 0;
  reject_whole(row, {"", "tombstone", std::move(why), RecordKind::tombstone});
}

void Verdict::mark_repaired(std::size_t row, const Column& column) {
  flags_[row] |= repaired_flag;
  // Columns are judged one after the other, so it is nearly always the last.
  const auto known =
      std::ranges::find(repaired_.rbegin(), repaired_.rend(), &column, &RepairedColumn::column);
  RepairedColumn& marked =
      known != repaired_.rend() ? *known : repaired_.emplace_back(&column, std::vector<bool>(flags_.size()));
  marked.rows[row] = true;
}

Repairs Verdict::repairs(const Chunk& chunk) const {
  Repairs repairs;
  if (repaired_.empty()) return repairs;
  std::vector<std::size_t> passed;
  for (std::size_t row = 0; row < flags_.size(); ++row)
    if (repaired(row) && !rejected(row) && !std::ranges::binary_search(chunk.passed_before, row))
      passed.push_back(row);
  for (const RepairedColumn& marked : repaired_)
    if (const auto values = std::ranges::count_if(passed, [&](std::size_t row) { return marked.rows[row]; }))
      repairs.by_column[marked.column->name] += values;
  return repairs;
}

void Verdict::close() {
  std::erase_if(violations_, [&](const Violation& violation) {
    return (violation.column != nullptr && malformed(violation.row)) || forgotten(violation.row);
  });
  std::ranges::stable_sort(violations_, {}, &Violation::row);
}

std::span<const Violation> Verdict::violations_of(std::size_t row) const {
  return std::ranges::equal_range(violations_, row, {}, &Violation::row);
}

std::vector<Reason> Verdict::reasons(std::size_t row) const {
  std::vector<Reason> reasons;
  for (const Violation& violation : violations_of(row)) reasons.push_back(violation.reason());
  return reasons;
}

ReasonTally tally(const Verdict& verdict, const Chunk& chunk, const std::string& batch) {
  struct Group {
    const Violation* first;
    std::uint32_t last_row;
    std::int64_t rows;
  };
  std::vector<Group> groups;
  for (const Violation& violation : verdict.violations()) {
    const auto group = std::ranges::find_if(groups, [&](const Group& known) {
      return known.first->column == violation.column && known.first->rule_name() == violation.rule_name() &&
             known.first->column_name() == violation.column_name();
    });
    if (group == groups.end()) {
      groups.push_back({&violation, violation.row, 1});
    } else if (std::exchange(group->last_row, violation.row) != violation.row) {
      ++group->rows;
    }
  }
  ReasonTally counts;
  for (const Group& group : groups)
    counts.add({group.first->reason(), batch, record_line(chunk.origins[group.first->row].line), group.rows});
  return counts;
}

}  // namespace elek
