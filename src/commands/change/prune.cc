#include "commands/change/prune.h"

#include "batch/gate/witness.h"
#include "ledger/past/expiry.h"
#include "ledger/pruning.h"
#include "ledger/quarantine/succession.h"
#include "ledger/totals.h"
#include "store/table_sql.h"

namespace elek {
namespace {

void expire_logs(Transaction& transaction, const Run& run, ledger::Expiry expiry) {
  for (const LoadedTable& table : run.tables) {
    const Micros before = now() - table.settings.undo_for;
    if (table.entry.history_from ||
        (expiry != ledger::Expiry::now && !ledger::has_writes_before(transaction, table.entry.id, before)))
      continue;
    Gate gate(transaction, table, run.session.resources);
    ledger::expire_writes(gate.log, before, expiry);
  }
}

// Gives the stored rows of each batch that goes to the one that it is joined to.
void move_rows(Gate& gate, const std::map<std::int64_t, std::int64_t>& joined) {
  const LoadedTable& table = gate.table;
  KeyGroups<RowPlace> rows(gate.log.resources.sixteenths(3));
  scan_rows(gate.transaction,
            fmt::format("{} WHERE _elek_batch BETWEEN {} AND {}",
                        gate.transaction.dialect().table(table.settings.subject.target),
                        joined.begin()->first, joined.rbegin()->first),
            table.layout, [&](const StoredRow& row, std::string_view key) {
              if (joined.contains(row.batch))
                rows.add({row.batch, row.line}, key, row.packed.substr(key.size()));
            });
  rows.read(gate.rows().block_bytes(), [&](auto groups) {
    for (const auto& [key, items] : groups)
      for (const auto& [place, row] : items)
        gate.pass_unlogged(key, StoredRow{row, place.batch, place.line},
                           StoredRow{row, joined.at(place.batch), place.line});
    gate.write_block();
  });
  gate.finish();
}

// Returns how many have gone. A history needs all its batches.
std::int64_t prune_batches(Transaction& transaction, const LoadedTable& table, Micros before,
                           const Resources& resources) {
  const std::string& target = table.settings.subject.target;
  std::map<std::int64_t, std::int64_t> chosen;
  if (!table.entry.history_from && has_its_witness(transaction, target, table.entry.id)) {
    Gate gate(transaction, table, resources);
    std::set<std::int64_t> in_use = gate.log.batches_in_use();
    in_use.merge(ledger::former_homes(transaction, table.entry.id));
    chosen = ledger::choose_pruned(transaction, table.entry.id, target, before, in_use);
    auto joined = chosen;
    std::erase_if(joined, [](const auto& pair) { return pair.second == 0; });
    if (!joined.empty()) move_rows(gate, joined);
  }
  const auto ids = std::views::keys(chosen);
  ledger::remove_batches(transaction, table.entry.id, {ids.begin(), ids.end()});
  return std::ssize(chosen);
}

ledger::Pruned prune_all(Transaction& transaction, const Run& run, Micros older_than) {
  const Micros before = now() - older_than;
  ledger::Pruned pruned;
  std::vector<std::string> subjects;
  for (const LoadedTable& table : run.tables) {
    if (table.settings.pick != Pick::yes) continue;
    pruned.entries += ledger::prune_entries(transaction, table.entry.id, before,
                                            table.entry.history_from ? now() - table.settings.undo_for : 0);
    pruned.batches += prune_batches(transaction, table, before, run.session.resources);
    subjects.push_back(table.settings.subject.name);
  }
  for (const ModelDefinition& model : run.pipeline.models)
    if (model.pick == Pick::yes) subjects.push_back(model.name);
  if (!subjects.empty()) ledger::prune_runs(transaction, subjects, before, pruned);
  return pruned;
}

}  // namespace

void prune(Run& run, Micros older_than) {
  const auto transaction = run.store->write();
  expire_logs(*transaction, run, ledger::Expiry::now);
  const ledger::Pruned pruned = prune_all(*transaction, run, older_than);
  transaction->commit();
  run.session.report.listings.push_back({"pruned",
                                         {"runs", "batches", "check_results", "quarantine_entries"},
                                         {{pruned.runs, pruned.batches, pruned.checks, pruned.entries}}});
  run.session.report.messages.emplace_back(
      "These are folded into totals. What is open, within undo_for or still needed is kept.");
}

void keep_retention(Transaction& transaction, const Run& run) {
  const std::optional<Micros> retention = run.pipeline.retention;
  const bool is_due = retention && std::ranges::any_of(run.tables, [&](const LoadedTable& table) {
                        return table.settings.pick == Pick::yes &&
                               is_time_to_prune(run.pipeline, ledger::pruned_at(transaction, table.entry.id));
                      });
  expire_logs(transaction, run, is_due ? ledger::Expiry::now : ledger::Expiry::if_cheap);
  if (is_due) prune_all(transaction, run, *retention);
}

}  // namespace elek
