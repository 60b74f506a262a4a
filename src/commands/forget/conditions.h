// What `forget` is told on its command line.
#pragma once

#include "batch/privacy/eraser.h"

namespace elek {

// From COLUMN=VALUE, all of which must hold.
Sought read_where(Transaction& transaction, const LoadedTable& table,
                  std::span<const std::string> conditions);

// The columns of --blank. A bare name stands for that column in each table that the forget reaches.
class BlankedColumns {
 public:
  // Throws a usage Error for a name that none of those tables has.
  BlankedColumns(Transaction& transaction, std::span<const LoadedTable* const> reached,
                 std::span<const std::string> lists);

  // In lower case, with `links` and all that is computed from any of them. Throws a usage Error if the table
  // cannot do without one.
  [[nodiscard]] std::vector<std::string> of(const LoadedTable& table,
                                            std::span<const std::size_t> links = {}) const;
  [[nodiscard]] bool has_any_of(const LoadedTable& table) const { return names_.contains(&table); }

 private:
  Transaction& transaction_;
  std::map<const LoadedTable*, std::set<std::string>> names_;
};

}  // namespace elek
