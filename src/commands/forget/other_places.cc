#include "commands/forget/other_places.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "ledger/privacy/erasure.h"

namespace elek {
namespace {

// `address` is in lower case. The store finds the few cells that may have it as a whole word.
std::int64_t count_mentions(Transaction& transaction, const std::string& target, const std::string& column,
                            const std::string& address) {
  std::int64_t count = 0;
  transaction.query(fmt::format("SELECT CAST({0} AS TEXT) FROM {1} WHERE lower(CAST({0} AS TEXT)) LIKE ?",
                                quote_name(column), transaction.dialect().table(target)),
                    {'%' + replace_all(address, "\\", "_") + '%'},
                    [&](SqlRow row) { count += has_word(to_lower(row[0].bytes()), address) ? 1 : 0; });
  return count;
}

void look_into_own_table(Transaction& transaction, const Run& run, const LoadedTable& table,
                         const std::string& address, const ForgetFindings& findings) {
  const Subject& subject = table.settings.subject;
  const Protection& protection = table.input.protection;
  for (const auto [index, column] : std::views::enumerate(subject.columns)) {
    const bool is_told = std::ranges::any_of(findings.referring.rows, [&](const auto& row) {
      return row[0].text == subject.name && row[1].text == column.name;
    });
    if (column.type.storage() != Storage::text || is_told) continue;
    const bool is_hashed = protection.hashes(protection.in_contract(static_cast<std::size_t>(index)));
    if (const std::int64_t rows =
            count_mentions(transaction, subject.target, column.name,
                           is_hashed ? std::string(protection.hasher().hex_of(address)) : address))
      run.session.report.warn(
          fmt::format("{} still has {} with this address in {}; forget with --blank {} takes it out",
                      subject.name, counted(rows, "row"), column.name, column.name));
  }
}

bool has_the_address(Transaction& transaction, const std::string& target, const std::string& address) {
  return std::ranges::any_of(transaction.describe(target).columns, [&](const TableShape::Column& column) {
    return (!column.type || column.type->storage() == Storage::text) &&
           count_mentions(transaction, target, column.name, address) != 0;
  });
}

}  // namespace

void look_into_source(LedgerPort& transaction, const LoadedTable& table, const Eraser& eraser,
                      ForgetFindings& findings) {
  const std::string& name = table.settings.subject.name;
  if (std::ranges::any_of(ledger::names_of_files(transaction, table.entry.id),
                          [&](const std::string& file) { return eraser.mentions.may_have_an_address(file); }))
    findings.leave(fmt::format("the name of a file of {}, as the view elek_batches has it", name),
                   "load the table into a new store, from files with other names");
  if (std::ranges::any_of(
          ledger::states_of_sources(transaction, table.entry.id), [&](const std::string& state) {
            return !state.empty() && eraser.mentions.may_have_an_address(table.input.protection.open(state));
          }))
    findings.leave(fmt::format("the place that the source of {} has reached", name),
                   "forget again once the source has moved on");
}

void look_for_the_address(Transaction& transaction, const Run& run, const Sought& sought,
                          ForgetFindings& findings) {
  const std::string text = sought.columns.size() == 1 ? to_lower(trim(sought.texts.begin()->front())) : "";
  const bool is_address = rarity_of(text) == Rarity::address;
  std::vector<std::string> unknown;
  for (const std::string& target : ledger::loaded_targets(transaction)) {
    const auto own = std::ranges::find_if(run.tables, [&](const LoadedTable& table) {
      return equal_ignoring_case(table.settings.subject.target, target);
    });
    if (own != run.tables.end()) {
      if (is_address) look_into_own_table(transaction, run, *own, text, findings);
    } else if (!findings.targets.contains(target) && transaction.has_table(target)) {
      if (is_address && has_the_address(transaction, target, text)) {
        findings.leave(fmt::format("the table {}, which this pipeline does not load", target),
                       "forget the person with the pipeline that does, or drop it");
      } else {
        unknown.push_back(target);
      }
    }
  }
  if (!unknown.empty())
    run.session.report.warn(
        fmt::format("the store also has {}, which this pipeline does not load; forget the person "
                    "there too if need be",
                    fmt::join(unknown, ", ")));
}

}  // namespace elek
