// Takes what is to be forgotten out of the ledger's tables.
#pragma once

#include <set>

#include "ledger/quarantine/quarantine.h"

namespace elek::ledger {

// All tables that any pipeline loads into the store, or has loaded.
std::vector<std::string> loaded_targets(LedgerPort& transaction);
// Those that were dropped and made anew too, as their quarantine is still there.
std::vector<std::int64_t> tables_named(LedgerPort& transaction, const std::string& target);

// An entry keeps its fate, and the columns and rules of its reasons.
void erase_entry(LedgerPort& transaction, std::int64_t batch_id, std::int64_t id, std::string_view reasons);
// The entry stays as it is, but for its bytes and the messages of its reasons. `fixed` is empty if it has no
// edit.
void blank_entry(LedgerPort& transaction, const Entry& entry);
// The examples that its batches' reasons have of rows whose bytes are not kept, and the samples of held ones.
void erase_examples(LedgerPort& transaction, std::int64_t table_id);
// For a sequence whose senders are named by the value.
void erase_senders(LedgerPort& transaction, std::int64_t table_id,
                   const std::function<bool(std::string_view)>& is_erased);
// Puts every message, title, note and alert through the function. Returns how many have changed.
std::int64_t rewrite_texts(LedgerPort& transaction, const std::function<std::string(std::string)>& rewrite);

// What names a table's files, and what its source has asked elek to keep, such as a tap's state. It is sealed
// under `protect`.
std::vector<std::string> names_of_files(LedgerPort& transaction, std::int64_t table_id);
std::vector<std::string> states_of_sources(LedgerPort& transaction, std::int64_t table_id);

// For a table that the store no longer has, and whose contract is not known.
void erase_all_records(LedgerPort& transaction, const std::string& target);

}  // namespace elek::ledger
