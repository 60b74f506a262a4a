// Copies a table, history or model into another store, and proves the copy by reading it back. The ledger
// goes along unchanged, so nothing here tells it.
#pragma once

#include "ledger/tables/removal.h"
#include "results/session.h"

namespace elek {

// Returns the number of rows. Throws a usage Error if it has columns that the ledger does not know.
std::int64_t copy_table(Transaction& from, Transaction& to, const ledger::KnownSubject& subject,
                        Session& session);
// Once the ledger is copied. Nothing if it is to be made anew, and so its types are not known.
std::optional<std::int64_t> copy_model(Transaction& from, Transaction& to, const std::string& name,
                                       Session& session);

}  // namespace elek
