#pragma once

#include "ledger/past/key_log.h"

namespace elek::ledger {

// To expire writes may rewrite the whole log, so a large one can wait up to a day.
enum class Expiry : std::uint8_t { now, if_cheap };

// Drops the writes from before a time, unless a later reversal needs them.
void expire_writes(KeyLog& log, Micros before, Expiry expiry);
// Whether there is any write from before then.
bool has_writes_before(LedgerPort& transaction, std::int64_t table_id, Micros before);

}  // namespace elek::ledger
