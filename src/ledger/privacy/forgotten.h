#pragma once

#include <map>

#include "judge/forgotten/forgotten.h"
#include "store/store.h"

namespace elek::ledger {

struct BindingErasures {
  ForgottenValues values;
  // Tables of its kin in which someone was forgotten whom this table cannot know again.
  std::set<std::string> out_of_reach;
};
// Those of the table and of its kin. `input` must outlive the result.
BindingErasures read_forgotten(LedgerPort& transaction, const std::string& target, const Input& input);
// The keys of the rows that were blanked for one of these values.
std::vector<Digests> keys_blanked_with(LedgerPort& transaction, const std::string& target,
                                       const Digests& values);
// It is pending until `finish_erasures`.
void add_forgotten(LedgerPort& transaction, const std::string& target, const Erasure& erasure,
                   std::int64_t rows, const std::string& why);
// By the ids of their erasures. Returns the table's new number of erasures.
std::int64_t add_learnt_keys(LedgerPort& transaction, std::int64_t table_id,
                             const std::multimap<std::int64_t, Digests>& keys);
void count_forgotten_rows(LedgerPort& transaction, std::int64_t table_id, std::int64_t rows);
// Both in lower case.
void rename_forgotten(LedgerPort& transaction, const std::string& target,
                      const std::function<std::string(const std::string&)>& new_name);

std::int64_t count_erasures(LedgerPort& transaction);
bool has_forgotten(LedgerPort& transaction);

// The tables from which something is erased, but not yet from all that was made of them. Each has its last
// id.
std::map<std::string, std::int64_t> pending_erasures(LedgerPort& transaction);
void finish_erasures(LedgerPort& transaction, const std::map<std::string, std::int64_t>& pending);

}  // namespace elek::ledger
