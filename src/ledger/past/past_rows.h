#pragma once

#include "store/store.h"

namespace elek::ledger {

// Visits each row that the sightings and the journal keep of a table, in this layout. One that has only its
// key is null in all else. The step is that of the journal, or 0. `visit` must not use the transaction.
void read_past_rows(
    LedgerPort& transaction, std::int64_t table_id, const RowLayout& layout,
    const std::function<void(std::string_view key, std::string_view row, std::int64_t step)>& visit);

}  // namespace elek::ledger
