// What becomes of an entry of the quarantine when a later batch speaks of its row again.
#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

// A batch closes the entries of those that it replaces: a file's earlier versions, or, if it is a whole
// extract, the earlier extracts. Unverified rows were never judged, so they are given up only under
// `replace`, and are then stale. What earlier versions have lost is now the batch's to say.
void supersede_entries(LedgerPort& transaction, const Batch& batch, Replace replace);
// Opens and closes such entries anew, after the batch was undone or brought back.
void resettle_entries(LedgerPort& transaction, const Batch& batch, Replace replace);

// Gives each of the batch's entries the edit that mended the same bytes in an earlier version of its file,
// and marks it with the run. Returns whether there is any.
bool inherit_fixes(LedgerPort& transaction, const Batch& batch, std::int64_t run_id);

// A bad row that a source gives again has one entry. That keeps its id and state, moves to the batch, and
// remembers the places where it was. Returns how many have moved.
std::int64_t take_over_entries(LedgerPort& transaction, const Batch& batch);
// Moves each such entry to the last of its places whose batch is not undone.
void rehome_entries(LedgerPort& transaction, std::int64_t table_id);
// The batches to which one may move back.
std::set<std::int64_t> former_homes(LedgerPort& transaction, std::int64_t table_id);

}  // namespace elek::ledger
