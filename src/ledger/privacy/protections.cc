#include "ledger/privacy/protections.h"

#include <nlohmann/json.hpp>

#include "ledger/json.h"

namespace elek::ledger {

StoredProtection read_protection(LedgerPort& transaction, std::int64_t table_id) {
  StoredProtection protection;
  transaction.query(
      "SELECT secret_fingerprint, hashed_columns FROM _elek_tables WHERE id = ?", {table_id},
      [&](SqlRow row) { protection = {row[0].text(), from_json_cell<std::set<std::string>>(row[1])}; });
  return protection;
}

void write_protection(LedgerPort& transaction, std::int64_t table_id, const StoredProtection& protection) {
  transaction.execute("UPDATE _elek_tables SET secret_fingerprint = ?, hashed_columns = ? WHERE id = ?",
                      {protection.fingerprint, json_text(protection.hashed), table_id});
}

}  // namespace elek::ledger
