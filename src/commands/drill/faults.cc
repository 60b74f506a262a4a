// The list of faults.
#include "commands/drill/faults.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"
#include "feeds/files/file_source.h"

namespace elek::drill {
namespace {

using Made = std::expected<Fault, std::string>;

Fault fault_in(const Target& target, std::string description, Symptom symptom, Excerpt excerpt) {
  excerpt.file = target.file;
  if (excerpt.column) excerpt.column = target.table.input.protection.in_contract(*excerpt.column);
  return {std::move(description),
          std::ssize(excerpt.chosen),
          symptom,
          {target.table.label(), target.file, {{target.file, {std::move(excerpt)}}}}};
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
                  {.chosen = target.good, .column = target.renamed, .fate = Excerpt::Fate::renamed});
}

Made dropped_column(const Target& target) {
  return fault_in(target, name_at(target, target.renamed) + " is left out", Symptom::column,
                  {.chosen = target.good, .column = target.renamed, .fate = Excerpt::Fate::dropped});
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
  fault.description =
      fmt::format("{} {} is missing", column.name,
                  column.is_secret() ? std::string(masked_text) : printable(target.group->value));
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

Fault mishap_of(const Target& target, Damage::Mishap mishap, std::string description, std::int64_t rows = 0) {
  return {std::move(description),
          rows,
          Symptom::count,
          {.table = target.table.label(), .batch = target.file, .mishap = mishap}};
}

Made exactly_once(const Target& target) {
  return mishap_of(target, Damage::Mishap::offered_again,
                   "each row is sent once, and the file is offered again");
}

Made half_written(const Target& target) {
  return mishap_of(target, Damage::Mishap::half_written, "a run finds the file while its writer is at work",
                   std::ssize(target.good));
}

Made moved_folder(const Target& target) {
  return mishap_of(target, Damage::Mishap::folder_moved, "the folder is renamed");
}

Made missing_folder(const Target& target) {
  return mishap_of(target, Damage::Mishap::folder_missing, "the folder is no longer mounted");
}

Made cut_snapshot(const Target& target) {
  const std::size_t rows = std::max<std::size_t>(target.good.size() * 9 / 100, 3);
  if (target.table.merge.replace != Replace::table || target.good.size() <= rows)
    return std::unexpected("it needs snapshots of more than three rows");
  Fault fault = loss_of(target, {target.good.end() - static_cast<std::ptrdiff_t>(rows), target.good.end()});
  fault.description = "the snapshot lacks its end";
  return fault;
}

bool adds_up_files(const Target& target) {
  return target.table.input.contract.key.empty() && target.table.merge.replace != Replace::table;
}

Made overwritten(const Target& target) {
  if (!adds_up_files(target) || files_of(target.table)->dated || !target.number)
    return std::unexpected("it needs a table with a column of numbers and no key, and files with no {date}");
  // Each row gets the number of its neighbour, and so is another row.
  const auto of_next_row = [&target](std::int64_t line) {
    const auto next = std::ranges::upper_bound(target.good, line);
    return target.scaled(next != target.good.end() ? *next : target.good[0], 0);
  };
  Fault fault = fault_in(target, "the file is overwritten with other rows", Symptom::count,
                         {.chosen = target.good, .column = target.number, .cell = of_next_row});
  fault.damage.mishap = Damage::Mishap::overwritten;
  return fault;
}

Made sent_again(const Target& target) {
  if (!adds_up_files(target)) return std::unexpected("it needs a table without a key");
  Fault fault = loss_of(target, {target.good.back()});
  fault.description = "the file comes again under another name, less a row";
  fault.rows = std::ssize(target.good) - 1;
  fault.damage.mishap = Damage::Mishap::sent_again;
  return fault;
}

Made decimal_commas(const Target& target) {
  if (!target.number || target.next == nullptr ||
      target.table.subject.columns[*target.number].type.kind == Kind::integer ||
      target.table.input.spelling.decimal_mark != DecimalMark::undeclared)
    return std::unexpected("it needs a column of decimals, no decimal_mark, and a batch after this one");
  const auto with_comma = [&target](std::int64_t line) {
    return replace_all(target.scaled(line, 0), ".", ",");
  };
  Fault fault =
      fault_in(target, name_at(target, *target.number) + " has decimal commas, and in the next batch 2.500",
               Symptom::spelling,
               {.chosen = target.good, .column = target.number, .cell = with_comma, .form = CellForm::plain});
  Excerpt next = fault.damage.files[target.file][0];
  next.file = target.next->file.name;
  next.chooses_all = true;
  next.cell = [](std::int64_t) { return "2.500"; };
  fault.damage.files[next.file] = {next};
  return fault;
}

Made totals_row(const Target& target) {
  if (!target.sum || target.good.size() < 4)
    return std::unexpected("it needs CSV or a workbook, with a column of numbers and four rows");
  const Input& input = target.table.input;
  Excerpt excerpt{.closing_row = {{input.protection.in_contract(*target.number),
                                   to_text(*target.sum, target.table.subject.columns[*target.number].type)}}};
  // A label that no list has.
  const auto label = std::ranges::find(input.sent.fields, Kind::text,
                                       [](const Field& field) { return field.column.type.kind; });
  if (label != input.sent.fields.end())
    excerpt.closing_row[static_cast<std::size_t>(label - input.sent.fields.begin())] = "Yhteensa";
  Fault fault = fault_in(target, "the file ends in a row with the sum of " + name_at(target, *target.number),
                         Symptom::count, std::move(excerpt));
  fault.rows = 1;
  return fault;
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
                                                          {"exactly_once", exactly_once},
                                                          {"dropped_column", dropped_column},
                                                          {"half_written", half_written},
                                                          {"moved_folder", moved_folder},
                                                          {"missing_folder", missing_folder},
                                                          {"cut_snapshot", cut_snapshot, false},
                                                          {"overwritten", overwritten, false},
                                                          {"sent_again", sent_again, false},
                                                          {"decimal_commas", decimal_commas, false},
                                                          {"totals_row", totals_row, false}});
  return kinds;
}

}  // namespace elek::drill
