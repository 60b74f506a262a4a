#include "commands/verify/comparison.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"
#include "batch/loading/second_tries.h"

namespace elek {
namespace {

std::string lacks_changes(const TableSettings& table) {
  return fmt::format(
      "{} lacks changes that its source does not send again; once the source is right, run elek verify "
      "--repair",
      table.subject.name);
}

}  // namespace

bool SourceComparison::compare(const LoadedTable& table, const std::function<bool()>& before_repair) {
  if (const auto& copy = table.settings.copy; copy && (copy->is_gone || !copy->change.empty())) {
    if (const auto hold = hold_of_copy(table.settings)) run_.report_for(table.settings).holds = {*hold};
    return false;
  }
  std::int64_t skipped = ledger::skipped_batch(*run_.store->read(), table.entry.id);
  bool has_a_database = false;
  bool has_passed = true;
  for (const LoadedTable* sender : senders_of(table)) {
    TableLoader& loader = run_.loader_for(*sender);
    std::optional<Difference> found;
    has_passed = loader.attempt([&] { found = loader.feed->compare(repairs_); }) && has_passed;
    if (!found) continue;
    has_a_database = true;
    if (repairs_ && before_repair()) skipped = ledger::skipped_batch(*run_.store->read(), table.entry.id);
    has_passed = settle(loader, *found) && has_passed;
  }
  if (skipped == 0 || !has_passed) return has_a_database;
  const auto transaction = run_.store->write_table(table.settings.subject.target);
  if (ledger::skipped_batch(*transaction, table.entry.id) == skipped)
    ledger::note_skipped_batch(*transaction, table.entry.id, 0);
  transaction->commit();
  return has_a_database;
}

bool SourceComparison::settle(TableLoader& loader, Difference& found) {
  Report& report = run_.session.report;
  const std::string name = loader.settings.label();
  if (found.repair) load_repair(loader, std::move(found.repair));
  totals_.rows.push_back(
      {name, found.rows, found.missing, found.extra, found.different, found.in_quarantine, found.pending});
  for (const auto& [kind, key, columns] : found.examples)
    examples_.rows.push_back({name, kind, Listing::Cell(key, key), Listing::Cell::unless_empty(columns)});
  unexplained += found.unexplained();

  const TableReport& result = loader.to.result;
  const std::int64_t unmended = result.counts[Fate::stale] + result.counts[Fate::conflict];
  const auto object = [&](bool applies, const std::string& why) {
    if (applies) report.warn(fmt::format("{}: {}", name, why));
    report.objects = report.objects || applies;
  };
  object(found.repeated != 0, counted(found.repeated, "row of the source has", "rows of the source have") +
                                  " the key of another, and the table keeps only one; choose a key that is "
                                  "unique there, or set version");
  object(!found.stopped.empty(),
         fmt::format("the pending changes wait for {}, which is stopped", found.stopped));
  object(unmended != 0, counted(unmended, "row is", "rows are") +
                            " not mended, as version or on_change lets the stored one stand");

  return found.unexplained() == 0 || (result.batches.committed != 0 && unmended == 0);
}

void SourceComparison::finish() {
  Report& report = run_.session.report;
  run_.add_up();
  std::erase_if(report.tables, [](const TableReport& result) {
    return result.batches.committed == 0 && result.holds.empty() && !result.error;
  });
  if (totals_.rows.empty()) return;
  report.listings.insert(report.listings.end(), {totals_, examples_});
  if (unexplained == 0 && !report.needs_a_person() && report.gravest_error() == nullptr)
    report.messages.emplace_back(
        "No row differs from its source, other than those in quarantine or pending.");
}

void await_comparison(LedgerPort& transaction, std::int64_t table_id, std::int64_t batch_id) {
  // The last discarded batch stays noted, as no large value from before it may fill a later change.
  const auto is_discarded = [&](std::int64_t id) {
    return ledger::read_batch(transaction, id).state == "discarded";
  };
  if (is_discarded(batch_id) || !is_discarded(ledger::skipped_batch(transaction, table_id)))
    ledger::note_skipped_batch(transaction, table_id, batch_id);
}

void note_skipped_changes(LedgerPort& transaction, const LoadedTable& table, const ledger::Batch& batch,
                          Report& report) {
  if (!table.reader_of(batch).reads_a_slot) return;
  await_comparison(transaction, table.entry.id, batch.id);
  report.warn(lacks_changes(table.settings));
}

void report_skipped_changes(LedgerPort& transaction, const TableSettings& table, std::int64_t table_id,
                            Report& report) {
  if (ledger::skipped_batch(transaction, table_id) == 0) return;
  report.warn(lacks_changes(table));
  report.objects = true;
  report.advice.push_back({fmt::format("Bring {} back in line with its source", table.subject.name),
                           fmt::format("verify {} --repair", shell_word(table.subject.name))});
}

}  // namespace elek
