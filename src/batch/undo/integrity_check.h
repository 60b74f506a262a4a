#pragma once

#include "batch/table/loaded_table.h"
#include "merge/sort/key_groups.h"

namespace elek {

// Watches what an undo changes in one table, and verifies `unique` and `relationships` once all tables are
// done.
class IntegrityCheck {
 public:
  IntegrityCheck(const LoadedTable& table, const Pipeline& pipeline, const Resources& resources);

  // Either row may be empty. `is_new` if the second has never been in the table, and so was never asked for
  // its parents.
  void note(std::string_view before, std::string_view after, bool is_new);
  // Throws an Error of kind `input`. A row that comes back after its parent has gone is only a warning, as a
  // snapshot may delete a parent at any time.
  void verify(LedgerPort& transaction);

 private:
  struct Rule {
    enum class Of : std::uint8_t { unique, parent, child, former_child };
    Of of;
    std::vector<std::size_t> columns;  // of this table
    const TableSettings* child;
    const Parent* parent;
  };

  void verify_values(LedgerPort& transaction, const Rule& rule, const std::string& literals) const;

  const LoadedTable& table_;
  std::vector<Rule> rules_;
  KeyGroups<char> values_;  // by rule, and the value of its first column
  Buffer key_;
};

}  // namespace elek
