// The ledger keeps packed rows. A layout says how they were packed, and by which policy they were merged.
#pragma once

#include <map>

#include "store/store.h"
#include "types/row_converter.h"

namespace elek::ledger {

// Returns its id, which is new only if the table has had no layout like it.
std::int64_t enter_layout(LedgerPort& transaction, std::int64_t table_id, const RowLayout& layout,
                          const MergePolicy& policy);

struct PastLayout {
  RowConverter converter;
  MergePolicy policy;           // its version is a column of today's contract
  std::vector<Column> columns;  // that followed the key
};
// By id, each with the way to the present one.
std::map<std::int64_t, PastLayout> read_layouts(LedgerPort& transaction, std::int64_t table_id,
                                                const RowLayout& present);

// The layout that had this id, by the names that the table has for its columns. Nothing if it lacks one.
std::optional<RowLayout> stored_layout(LedgerPort& transaction, std::int64_t table_id, std::int64_t layout_id,
                                       const TableShape& shape);

// All at once, so that two columns may swap their names. Names are in lower case.
void rename_in_layouts(LedgerPort& transaction, std::int64_t table_id,
                       const std::map<std::string, std::string>& names);

}  // namespace elek::ledger
