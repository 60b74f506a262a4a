// Where all tables stand, in a few questions however many they are.
#pragma once

#include "ledger/tables/sources.h"
#include "ledger/tables/tables.h"

namespace elek::ledger {

struct TableOverview {
  std::int64_t id = 0;
  std::int64_t generation = 0;
  Standing standing;
  std::string prepared_for;  // what the last command has brought it to, unless another has begun since
  bool keeps_history = false;
  Micros pruned_at = 0;
  std::vector<SourceEntry> sources;
  std::vector<Batch> unfinished;  // stopped, or with unverified rows

  // Null if there is none of this name.
  [[nodiscard]] const SourceEntry* source(std::string_view name) const;
};

// By target, in lower case.
using Overview = std::map<std::string, TableOverview>;
Overview read_overview(LedgerPort& transaction);

// By table: when the oldest write in its key log was made.
std::map<std::int64_t, Micros> oldest_writes(LedgerPort& transaction,
                                             const std::set<std::int64_t>& table_ids);
void note_prepared(LedgerPort& transaction, const Table& table, const std::string& mark);

}  // namespace elek::ledger
