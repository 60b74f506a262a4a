// What becomes of a batch's entries when it is reloaded. What people have decided on them stands.
#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

// The lines that a person has edited, or whose conflict they have given up, in rising order. The new reading
// must keep them out, whatever it makes of them.
std::vector<std::int64_t> decided_lines(LedgerPort& transaction, std::int64_t batch_id);
// Those that are rejected at present, in rising order.
std::vector<std::int64_t> rejected_lines(LedgerPort& transaction, std::int64_t batch_id);
// Whether the table has a row of the batch from an edit that has since been purged.
bool has_purged_edits(LedgerPort& transaction, const std::string& target, std::int64_t batch_id);

// The open entries that are to be judged again, by their ids.
struct Inherited {
  std::vector<std::int64_t> overwriting;  // a person has let their conflicts win
  std::vector<std::int64_t> edited;
  std::int64_t converted = 0;  // edits of a stored row, whose values are not read anew
  std::int64_t revived = 0;    // rows that had been discarded, and now pass
};
// A line that is rejected again keeps its entry, which moves to the new reading. The others are closed.
Inherited inherit_entries(LedgerPort& transaction, const Batch& earlier, std::int64_t batch_id,
                          std::span<const std::int64_t> decided);

}  // namespace elek::ledger
