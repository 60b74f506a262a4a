// The list of faults.
#include "commands/drill/faults.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"

namespace elek::drill {
namespace {

using Made = std::expected<Fault, std::string>;

Fault fault_in(const Target& target, std::string description, Symptom symptom, Excerpt excerpt) {
  excerpt.file = target.file;
  if (excerpt.column) excerpt.column = target.table.input.protection.in_contract(*excerpt.column);
  return {std::move(description),
          std::ssize(excerpt.chosen),
          symptom,
          {target.table.subject.name, target.file, {{target.file, {std::move(excerpt)}}}}};
}

const Lines& whole_unless_narrowed(const Target& target) {
  return target.narrowed ? target.some : target.good;
}

const std::string& name_at(const Target& target, std::size_t column) {
  return target.table.subject.columns[column].name;
}

Made late(const Target& target) {
  if (target.next == nullptr) return std::unexpected("no batch comes after it");
  Fault fault = loss_of(target, target.some);
  fault.description = "rows come with the next batch";
  const std::string& next = target.next->file.name;
  fault.damage.files[next] = {{next}, {target.file, target.some, 1, 0}};
  return fault;
}

Made repeated(const Target& target) {
  return fault_in(target, "the export repeats its rows", Symptom::count,
                  {.chosen = whole_unless_narrowed(target), .copies_of_chosen = 2});
}

Made renamed(const Target& target) {
  return fault_in(target, name_at(target, target.renamed) + " comes under another name", Symptom::column,
                  {.chosen = target.good, .column = target.renamed, .renamed = true});
}

template <int Zeros>
Made unit(const Target& target) {
  if (!target.number) return std::unexpected("it needs a column of numbers, which --column can name");
  return fault_in(
      target,
      fmt::format("{} is 1{} times too large", name_at(target, *target.number), std::string(Zeros, '0')),
      Symptom::scale,
      {.chosen = whole_unless_narrowed(target),
       .column = target.number,
       .cell = [&target](std::int64_t line) { return target.scaled(line, Zeros); }});
}

Made missing_group(const Target& target) {
  if (!target.group) return std::unexpected("no column has a few groups; name one with --group");
  Fault fault = loss_of(target, target.group->lines);
  const Column& column = target.table.subject.columns[target.group->column];
  fault.description = fmt::format("{} {} is missing", column.name,
                                  column.sensitive ? "(masked)" : printable(target.group->value));
  fault.symptom = Symptom::group;
  return fault;
}

Made numbers_as_text(const Target& target) {
  if (!target.number) return std::unexpected("it needs a column of numbers, which --column can name");
  return fault_in(
      target, name_at(target, *target.number) + " comes as text", Symptom::spelling,
      {.chosen = whole_unless_narrowed(target), .column = target.number, .form = CellForm::string});
}

Made at_most_once(const Target& target) { return loss_of(target, target.some); }

Made at_least_once(const Target& target) {
  return fault_in(target, "rows are sent twice", Symptom::count,
                  {.chosen = target.some, .copies_of_chosen = 2});
}

Made exactly_once(const Target& target) {
  return Fault{"each row is sent once, and the file is offered again",
               0,
               Symptom::count,
               {.table = target.table.subject.name, .batch = target.file, .delivered_twice = true}};
}

}  // namespace

Fault loss_of(const Target& target, Lines lines) {
  return fault_in(target, "rows are lost", Symptom::count,
                  {.chosen = std::move(lines), .copies_of_chosen = 0});
}

std::span<const FaultKind> fault_kinds() {
  static constexpr auto kinds = std::to_array<FaultKind>({{"late", late},
                                                          {"repeated", repeated},
                                                          {"renamed", renamed},
                                                          {"unit_x100", unit<2>},
                                                          {"unit_x1000", unit<3>},
                                                          {"missing_group", missing_group},
                                                          {"numbers_as_text", numbers_as_text},
                                                          {"at_most_once", at_most_once},
                                                          {"at_least_once", at_least_once},
                                                          {"exactly_once", exactly_once}});
  return kinds;
}

}  // namespace elek::drill
