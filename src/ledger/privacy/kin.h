// The other tables that one entry of a pipeline has been loaded into, as `into` or its name has changed.
#pragma once

#include <map>

#include "spec/input.h"
#include "store/store.h"

namespace elek::ledger {

struct Kin {
  std::string target;
  // Else it has only the name in common, and may be another pipeline's, where customer 7 is someone else.
  bool has_same_origin;
  bool is_superseded;  // it has got no batch since this table has got its first
};

// `origin` stands for the source and the contract.
void note_origin(LedgerPort& transaction, std::int64_t table_id, const std::string& origin);
std::vector<Kin> kin_of(LedgerPort& transaction, const std::string& target);

// For each column of a table, the one of `input.sent` that has its name or its contract's id.
std::map<std::string, std::size_t> heirs_of_columns(LedgerPort& transaction, const std::string& target,
                                                    const Input& input);

}  // namespace elek::ledger
