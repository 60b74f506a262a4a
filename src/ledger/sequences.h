#pragma once

#include <map>

#include "store/store.h"

namespace elek::ledger {

// Consecutive numbers of one sender that have come.
struct NumberRun {
  std::int64_t first;
  std::int64_t last;
  Micros due;  // when numbers that are missing beside these count as lost
};
// By sender. Each one's runs rise, and lie apart.
using NumberRuns = std::map<std::string, std::vector<NumberRun>>;

// Notes the numbers that these skip, and takes back those that they bring.
void note_numbers(LedgerPort& transaction, std::int64_t table_id, const NumberRuns& runs);

bool has_overdue_numbers(LedgerPort& transaction, std::int64_t table_id, Micros moment);
// Counts as lost what was due by then, and returns how many numbers that adds.
std::int64_t declare_lost(LedgerPort& transaction, std::int64_t table_id, Micros moment);
std::int64_t count_lost(LedgerPort& transaction, std::int64_t table_id);

}  // namespace elek::ledger
