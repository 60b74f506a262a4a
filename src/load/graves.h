#pragma once

#include <unordered_map>

#include "ledger/batches.h"

namespace elek {

// Where the tombstones of a table's keys stood. A row that comes back from quarantine is older than
// they are, and must not undo them. Only a hash of the key is kept, as it was meant to be forgotten.
class Graves {
 public:
  struct Grave {
    std::int64_t batch;
    std::int64_t line;
  };

  Graves(Transaction& transaction, const ledger::Batch& batch) : transaction_(transaction), batch_(batch) {}

  void add(std::string_view key, std::int64_t line);
  // Writes what was added.
  void flush();

  // Reads those of some keys, for `of` to answer.
  void look_up(std::span<const std::string_view> keys);
  [[nodiscard]] std::span<const Grave> of(std::string_view key) const;

 private:
  Transaction& transaction_;
  const ledger::Batch& batch_;
  std::vector<SqlValue> added_;
  std::unordered_map<std::int64_t, std::vector<Grave>> found_;
};

}  // namespace elek
