#pragma once

#include "batch/privacy/entry_finder.h"

namespace elek {

// Erases or blanks the entries of one batch that have the values, and returns how many there were.
std::int64_t erase_entries(LedgerPort& ledger, const LoadedTable& table, const ledger::Batch& batch,
                           const ForgottenValues& values, Screening::Depth depth);

}  // namespace elek
