#pragma once

#include "batch/loaded_table.h"
#include "merge/change.h"
#include "merge/sort/key_groups.h"

namespace elek {

// Watches what an undo changes in one table, and verifies `unique` and `relationships` once all tables are
// done.
class IntegrityCheck {
 public:
  IntegrityCheck(const LoadedTable& table, const Pipeline& pipeline, const Resources& resources);

  // `is_new` if the row that it writes has never been in the table, and so was never asked for its parents.
  void note(const Change& change, bool is_new);
  // Throws an Error of kind `input`. A row that comes back after its parent has gone is only a warning, as a
  // snapshot may delete a parent at any time.
  void verify(Statements& transaction, Report& report);

 private:
  struct Rule {
    enum class Of : std::uint8_t { unique, parent, child, former_child };
    Of of;
    std::vector<std::size_t> columns;  // of this table
    const TableSettings* child;
    const Parent* parent;
  };

  void verify_values(Statements& transaction, const Rule& rule, const std::string& literals,
                     Report& report) const;

  const LoadedTable& table_;
  std::vector<Rule> rules_;
  KeyGroups<char> values_;  // by rule, and the value of its first column
  Buffer key_;
};

}  // namespace elek
