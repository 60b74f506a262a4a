#include "commands/forget/forgetting.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "commands/forget/former_tables.h"
#include "commands/forget/other_places.h"
#include "commands/forget/written_files.h"
#include "ledger/privacy/erasure.h"

namespace elek {
namespace {

std::vector<const LoadedTable*> tables_reached(const Run& run, const LoadedTable& first, bool cascades) {
  std::vector<const LoadedTable*> reached{&first};
  for (std::size_t next = 0; cascades && next < reached.size(); ++next)
    for (const LoadedTable& table : run.tables)
      if (std::ranges::contains(table.settings.all_parents(), reached[next]->settings.name(),
                                &Parent::name) &&
          !std::ranges::contains(reached, &table))
        reached.push_back(&table);
  return reached;
}

}  // namespace

Forgetting::Forgetting(Transaction& transaction, Run& run, const LoadedTable& table, const ForgetJob& job)
    : transaction_(transaction),
      run_(run),
      first_(table),
      job_(job),
      blanked_(transaction, tables_reached(run, table, job.cascade), job.blank) {}

ForgetFindings Forgetting::erase(const Sought& sought) {
  visit(first_, sought, true, false);
  look_for_the_address(transaction_, run_, sought, findings_);
  findings_.has_found_rows = !findings_.places.rows.empty();
  findings_.count("messages", "", ledger::rewrite_texts(transaction_, [&](std::string text) {
                    return findings_.mentions.without(std::move(text));
                  }));
  erase_from_written_files(transaction_, run_, findings_);
  return std::move(findings_);
}

void Forgetting::visit(const LoadedTable& table, Sought sought, bool parent_is_erased, bool link_is_gone) {
  const bool is_erased = parent_is_erased && !blanked_.has_any_of(table);
  const std::vector<std::string> blanked =
      is_erased ? std::vector<std::string>()
                : blanked_.of(table, link_is_gone ? sought.columns : std::vector<std::size_t>());
  Eraser eraser(transaction_, table, std::move(sought), blanked, run_.session);
  eraser.find();
  if (is_erased || !blanked.empty()) erase_table(table, eraser, blanked);

  for (const LoadedTable& child : run_.tables) {
    for (const Parent* link : child.settings.all_parents()) {
      const Parent& parent = *link;
      if (parent.name != table.settings.subject.name) continue;
      std::vector<std::size_t> columns;
      bool is_gone = is_erased;
      for (const Column& column : parent.to) {
        columns.push_back(*table.input.contract.find(column.name));
        is_gone |= std::ranges::contains(blanked, to_lower(column.name));
      }
      Sought children{parent.from, eraser.tuples_in(columns)};
      if (columns == eraser.sought().columns) children.texts = eraser.sought().texts;
      if (children.tuples.empty()) continue;
      if (job_.cascade) {
        visit(child, std::move(children), is_erased, is_gone);
      } else if (is_gone) {
        tell_of_referring_rows(child, children);
      }
    }
  }
}

void Forgetting::erase_table(const LoadedTable& table, Eraser& eraser, std::span<const std::string> blanked) {
  const Subject& subject = table.settings.subject;
  eraser.erase(job_.why);
  const RowEraser& rows = eraser.rows;
  findings_.count(blanked.empty() ? "table" : "table, blanked", subject.name, rows.rows);
  findings_.count("history", subject.name + "_history", rows.versions);
  findings_.count("undo log", subject.name, rows.logged);
  erase_from_former_tables(transaction_, run_, table, eraser, blanked, findings_);
  findings_.count("quarantine", subject.name, eraser.entries);
  findings_.count("stopped batch", subject.name, eraser.held);
  findings_.erased.rows.push_back({Listing::Cell("", Listing::Cell(subject.name).json),
                                   {"", std::to_string(rows.rows)},
                                   {"", std::to_string(rows.versions)},
                                   {"", std::to_string(eraser.entries + eraser.held)}});
  findings_.rows_of[subject.name] += rows.rows;
  findings_.rows_of[subject.name + "_history"] += rows.versions;
  findings_.targets.insert({to_lower(subject.target), to_lower(subject.target) + "_history"});
  if (&table == &first_) erase_from_former_models(transaction_, run_, table, eraser, findings_);
  findings_.mentions.add(eraser.mentions);
  if (&table == &first_) tell_of_rows_that_stay(table, eraser);
  for (const auto& [column, count] : eraser.count_records_with_their_addresses())
    run_.session.report.warn(fmt::format(
        "the quarantine of {} has {} with the {} of a row that is erased; forget by that column too",
        subject.name, counted(count, "record"), column));
  look_into_source(transaction_, table, eraser, findings_);
}

void Forgetting::tell_of_referring_rows(const LoadedTable& child, const Sought& sought) {
  const std::int64_t rows = count_rows_with(transaction_, child, sought);
  if (rows == 0) return;
  const std::string names = child.input.contract.names_of(sought.columns);
  findings_.referring.rows.push_back({child.settings.subject.name, names, rows});
  run_.session.report.warn(fmt::format("{} has {} whose {} refers to what is erased; {}",
                                       child.settings.subject.name, counted(rows, "row"), names,
                                       run_.dry_run
                                           ? "--cascade would take those too"
                                           : "forget those by that column, as --cascade would have"));
}

// Nothing tells whether the person has a new address, or the row a new owner.
void Forgetting::tell_of_rows_that_stay(const LoadedTable& table, const Eraser& eraser) {
  const auto count = std::ssize(eraser.rows.living_keys);
  if (count == 0) return;
  std::string keys;
  for (const std::string& key : eraser.rows.living_keys | std::views::take(table.input.masking ? 0 : 5)) {
    Arena bytes;
    const std::string_view packed = bytes.keep(key);
    for (const auto [index, slot] : std::views::enumerate(table.layout.key()))
      keys += fmt::format(
          "{}{}={}",
          index != 0     ? " "
          : keys.empty() ? " ("
                         : "; ",
          slot.column.name,
          printable(to_text(table.layout.value(packed, static_cast<std::size_t>(index)), slot.column.type)));
  }
  run_.session.report.warn(
      fmt::format("{} of {} had this value once, and now {} another{}; only the versions with it are erased, "
                  "so forget by the "
                  "key too if it is the same person",
                  counted(count, "row"), table.settings.subject.name, count == 1 ? "has" : "have",
                  keys.empty() ? "" : keys + ')'));
}

}  // namespace elek
