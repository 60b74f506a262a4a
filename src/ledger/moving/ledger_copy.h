#pragma once

#include "store/store.h"

namespace elek::ledger {

// Copies each declared table into a store that has no ledger, with its ids, and reads it back. Throws if the
// copy differs. `on_progress` hears of each block of rows.
void copy_ledger(LedgerPort& from, LedgerPort& to, const Resources& resources,
                 const std::function<void(std::uint64_t done, std::uint64_t total)>& on_progress);

}  // namespace elek::ledger
