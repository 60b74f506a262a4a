#include "batch/table/loaded_table.h"

#include "ledger/privacy/forgotten.h"
#include "ledger/publishing/changes.h"
#include "ledger/tables/sources.h"

namespace elek {

const LoadedTable* LoadedTable::sender_of(const ledger::Batch& batch) const {
  if (entry.source_id == batch.source_id) return this;
  const auto found = std::ranges::find(other_senders, batch.source_id,
                                       [](const LoadedTable& other) { return other.entry.source_id; });
  return found != other_senders.end() ? &*found : nullptr;
}

std::string LoadedTable::own_rows(const Dialect& dialect) const {
  const std::string table = dialect.table(settings.subject.target);
  return entry.is_shared ? table + " WHERE _elek_batch IN (" + ledger::batches_query(entry.source_id) + ')'
                         : table;
}

void LoadedTable::note_arrival(LedgerPort& ledger, Micros until) const {
  ledger::note_arrival(ledger, settings.subject.target, until);
  if (entry.is_shared && settings.subject.window) ledger::note_arrival(ledger, entry.source_id, until);
}

std::vector<std::size_t> LoadedTable::unique_columns() const {
  std::vector<std::size_t> columns = settings.input.contract.unique;
  if (const auto& key = settings.input.contract.key; key.size() == 1) std::erase(columns, key[0]);
  return columns;
}

bool LoadedTable::may_reject_later() const {
  const auto& window = settings.subject.window;
  return (settings.merge.on_change == OnChange::conflict && !layout.compared().empty()) ||
         (window && window->quarantine_late) || !settings.parents.empty() || !unique_columns().empty() ||
         limits.any();
}

std::int64_t LoadedTable::learn_of_erasures(Store& store) const {
  if (known_erasures != erasures)
    forgotten = ledger::read_forgotten(*store.read(), settings.subject.target, settings.input).values;
  return known_erasures = erasures;
}

}  // namespace elek
