#include "batch/table/loaded_table.h"

#include "ledger/privacy/forgotten.h"

namespace elek {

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
