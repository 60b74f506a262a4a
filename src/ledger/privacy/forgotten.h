#pragma once

#include <map>

#include "judge/forgotten.h"
#include "store/store.h"

namespace elek::ledger {

// `input` must outlive the result.
ForgottenValues read_forgotten(LedgerPort& transaction, const std::string& target, const Input& input);
// It is pending until `finish_erasures`.
void add_forgotten(LedgerPort& transaction, const std::string& target, const std::string& salt,
                   const ForgottenValues::Digest& digest, std::int64_t rows, const std::string& why);
void count_forgotten_rows(LedgerPort& transaction, std::int64_t table_id, std::int64_t rows);
// Both in lower case.
void rename_forgotten(LedgerPort& transaction, const std::string& target,
                      const std::function<std::string(const std::string&)>& new_name);

bool has_forgotten(LedgerPort& transaction);
// Other tables into which the pipeline's table of this name was loaded, each with its number of erasures.
std::map<std::string, std::int64_t> former_targets(LedgerPort& transaction, const Subject& table);

// The tables from which something is erased, but not yet from all that was made of them. Each has its last
// id.
std::map<std::string, std::int64_t> pending_erasures(LedgerPort& transaction);
void finish_erasures(LedgerPort& transaction, const std::map<std::string, std::int64_t>& pending);

}  // namespace elek::ledger
