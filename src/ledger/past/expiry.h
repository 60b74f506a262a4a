#pragma once

#include "ledger/past/key_log.h"

namespace elek::ledger {

// Drops the writes from before a time, unless a later reversal needs them. A large log may wait up to a day,
// unless this `must` be done now.
void expire_writes(KeyLog& log, Micros before, bool must);
// Whether there is any write from before then.
bool has_writes_before(LedgerPort& transaction, std::int64_t table_id, Micros before);

}  // namespace elek::ledger
