#pragma once

#include <set>

#include "store/store.h"

namespace elek::ledger {

// How a table's rows were protected when they were loaded. It is empty if they were not.
struct StoredProtection {
  std::string fingerprint;
  std::set<std::string> hashed;  // in lower case

  bool operator==(const StoredProtection&) const = default;
};

StoredProtection read_protection(LedgerPort& transaction, std::int64_t table_id);
void write_protection(LedgerPort& transaction, std::int64_t table_id, const StoredProtection& protection);

}  // namespace elek::ledger
