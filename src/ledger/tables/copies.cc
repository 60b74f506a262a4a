#include "ledger/tables/copies.h"

namespace elek::ledger {

Copies read_copies(LedgerPort& transaction) {
  Copies copies;
  if (transaction.has_table("_elek_copies"))
    transaction.query("SELECT database_name, relation, record FROM _elek_copies", {},
                      [&](SqlRow row) { copies[{row[0].text(), row[1].text()}] = row[2].text(); });
  return copies;
}

void remove_copy(LedgerPort& transaction, const std::string& database, const std::string& relation) {
  transaction.execute("DELETE FROM _elek_copies WHERE database_name = ? AND relation = ?",
                      {database, relation});
}

void write_copy(LedgerPort& transaction, const std::string& database, const std::string& relation,
                const std::string& record) {
  remove_copy(transaction, database, relation);
  transaction.execute("INSERT INTO _elek_copies VALUES (?, ?, ?)", {database, relation, record});
}

}  // namespace elek::ledger
