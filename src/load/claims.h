#pragma once

#include <map>

#include "ledger/batches.h"
#include "schema/row_layout.h"

namespace elek {

// Under `replace: file` a stored row belongs to one file, but others may have it too. They are noted,
// so that a row which moves from one file to another is not deleted on the way.
class Claims {
 public:
  // Forgets what earlier versions of the batch's file had.
  Claims(Transaction& transaction, const RowLayout& layout, const ledger::Batch& batch);

  void add(std::string_view key, const StoredRow& row, std::int64_t file_id);
  // Writes what was added.
  void flush();
  // Each row as another file has it, if one does.
  std::vector<std::optional<StoredRow>> heirs(std::span<const std::string_view> keys,
                                              std::span<const std::string_view> rows);

 private:
  static constexpr std::ptrdiff_t keys_per_statement = 5000;
  struct Claim {
    std::int64_t batch;
    std::int64_t line;
    std::uint64_t content;
  };

  [[nodiscard]] std::uint64_t content_of(std::string_view row) const;

  std::map<std::int64_t, std::map<std::string, Claim>> added_;  // by file and key
  Transaction& transaction_;
  const RowLayout& layout_;
  const ledger::Batch& batch_;
  bool any_;
};

}  // namespace elek
