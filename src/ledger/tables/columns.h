// What the ledger knows of a table's columns.
#pragma once

#include <limits>
#include <map>

#include "store/store.h"

namespace elek::ledger {

constexpr std::int64_t still_absent = std::numeric_limits<std::int64_t>::max();

struct StoredColumn {
  std::string type;
  std::optional<std::int64_t> key_position;
  bool ignored = false;
  std::int64_t generation = 0;  // in which it was added
  std::vector<std::pair<std::int64_t, std::int64_t>> absences;
  std::string contract_id;  // by which it is known under another name

  [[nodiscard]] bool has_left() const { return !absences.empty() && absences.back().second == still_absent; }

  bool operator==(const StoredColumn&) const = default;
};

// By name in lower case, as stores ignore case.
using StoredColumns = std::map<std::string, StoredColumn>;

StoredColumns read_columns(LedgerPort& transaction, std::int64_t table_id);
void write_columns(LedgerPort& transaction, std::int64_t table_id, const StoredColumns& columns);
// Without generations. `ids` are in the contract's order.
StoredColumns wanted_columns(const RowLayout& layout, std::span<const std::string> ids);
// "the key (a, b)", or "no key".
std::string describe_key(const StoredColumns& columns);

// Raises the table's generation, so that runs under the old contract stop, and returns it.
std::int64_t next_generation(LedgerPort& transaction, std::int64_t table_id);

}  // namespace elek::ledger
