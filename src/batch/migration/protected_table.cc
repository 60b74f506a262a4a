#include "batch/migration/protected_table.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "ledger/batches.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/privacy/protections.h"

namespace elek {

void verify_protection(LedgerPort& transaction, const TableSettings& table, const MigrationPlan& plan) {
  const Protection& wanted = table.input.protection;
  const ledger::StoredProtection stored = ledger::read_protection(transaction, plan.table_id);
  if ((!wanted && stored.fingerprint.empty()) ||
      (!plan.has_any_rows && ledger::count_batches(transaction, plan.table_id) == 0))
    return;
  const auto refuse = [&](const std::string& what, const std::string& hint) {
    throw Error(ErrorKind::usage, fmt::format("the table {} {}", table.subject.target, what), table.place,
                hint);
  };
  const std::string load_again = "set \"into\" to a new table, and elek loads all the files again";
  if (stored.fingerprint.empty())
    refuse("was loaded without protect, so it has plain values", load_again + "; then drop the old table");
  if (!wanted) refuse("was loaded with protect", "put protect back, with its secret");
  if (stored.fingerprint != wanted.fingerprint())
    refuse("was loaded with another secret", "give that one, as no hash would match under a new one");
  for (const std::string& name : std::views::keys(plan.stored)) {
    const auto column = table.input.sent.find(plan.name_for(name));
    if (!column) continue;
    if (wanted.drops(*column))
      refuse(fmt::format("stores {}, which protect now drops", name), "drop that column from the table");
    if (wanted.hashes(*column) != stored.hashed.contains(name))
      refuse(fmt::format("stores {} {}", name,
                         stored.hashed.contains(name) ? "hashed, but protect no longer hashes it"
                                                      : "plain, but protect now hashes it"),
             load_again);
  }
}

void record_protection(LedgerPort& transaction, const TableSettings& table, std::int64_t table_id) {
  const Input& input = table.input;
  const ledger::StoredProtection stored = ledger::read_protection(transaction, table_id);
  // One that has left the contract may come back.
  ledger::StoredProtection wanted{input.protection.fingerprint(), stored.hashed};
  for (std::size_t column = 0; column < input.sent.fields.size(); ++column) {
    const std::string name = to_lower(input.sent.fields[column].column.name);
    wanted.hashed.erase(name);
    if (input.protection.hashes(column)) wanted.hashed.insert(name);
  }
  if (wanted != stored) ledger::write_protection(transaction, table_id, wanted);
}

void rename_protected_columns(LedgerPort& transaction, const TableSettings& table,
                              const MigrationPlan& plan) {
  ledger::rename_forgotten(transaction, table.subject.target,
                           [&](const std::string& name) { return plan.name_for(name); });
  ledger::StoredProtection stored = ledger::read_protection(transaction, plan.table_id);
  if (stored.hashed.empty()) return;
  for (const std::string& name : std::exchange(stored.hashed, {})) stored.hashed.insert(plan.name_for(name));
  ledger::write_protection(transaction, plan.table_id, stored);
}

}  // namespace elek
