#include "ledger/privacy/protections.h"

#include <nlohmann/json.hpp>

#include "ledger/format.h"

namespace elek::ledger {

StoredProtection read_protection(LedgerPort& transaction, std::int64_t table_id) {
  StoredProtection protection;
  if (is_current(transaction))
    transaction.query(
        "SELECT fingerprint, hashed FROM _elek_protections WHERE table_id = ?", {table_id},
        [&](SqlRow row) { protection = {row[0].text(), nlohmann::json::parse(row[1].bytes())}; });
  return protection;
}

void write_protection(LedgerPort& transaction, std::int64_t table_id, const StoredProtection& protection) {
  transaction.execute("DELETE FROM _elek_protections WHERE table_id = ?", {table_id});
  transaction.execute("INSERT INTO _elek_protections VALUES (?, ?, ?)",
                      {table_id, protection.fingerprint, nlohmann::json(protection.hashed).dump()});
}

}  // namespace elek::ledger
