#include "ledger/privacy/written.h"

namespace elek::ledger {

void note_written(LedgerPort& transaction, const Written& written) {
  if (!read_written(transaction, written.kind).contains(written))
    transaction.execute("INSERT INTO _elek_written (kind, place, target) VALUES (?, ?, ?)",
                        {written.kind, written.place, written.target});
}

std::set<Written> read_written(LedgerPort& transaction, Written::Kind kind) {
  std::set<Written> all;
  transaction.query("SELECT place, target FROM _elek_written WHERE kind = ?", {kind},
                    [&](SqlRow row) { all.insert({kind, row[0].text(), row[1].text()}); });
  return all;
}

}  // namespace elek::ledger
