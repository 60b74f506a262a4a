// What the ledger has of the tables of `databases`, so that no command but a run needs their source.
#pragma once

#include <map>

#include "store/store.h"

namespace elek::ledger {

// Each record, by its database's name and its relation.
using Copies = std::map<std::pair<std::string, std::string>, std::string>;

// The store need have no ledger.
Copies read_copies(LedgerPort& transaction);
void remove_copy(LedgerPort& transaction, const std::string& database, const std::string& relation);
void write_copy(LedgerPort& transaction, const std::string& database, const std::string& relation,
                const std::string& record);

}  // namespace elek::ledger
