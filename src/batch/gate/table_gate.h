// The only writer of the rows of a table or a history. With them it keeps the fingerprint and the feed of
// changes.
#pragma once

#include "batch/gate/changed_parts.h"
#include "batch/gate/empty_key_range.h"
#include "ledger/subjects.h"

namespace elek {

class TableGate {
 public:
  TableGate(Transaction& transaction, const Subject& subject, const RowLayout& layout, bool is_exported);

  // Makes the table, or empties it and gives it the layout. 0 leaves its fingerprint suspended.
  static void make_anew(Transaction& transaction, const std::string& target, const RowLayout& layout,
                        std::int64_t layout_id);
  // For a history whose columns may no longer be those of any layout. It deletes each row with a key, or
  // nulls those of these columns that it has.
  static void erase_keys(Transaction& transaction, const std::string& target, const RowLayout& layout,
                         const std::set<std::string>& keys, std::span<const std::string> columns);
  // For columns that have left the contract, and so are in no fingerprint, model or export.
  static void blank_columns(Transaction& transaction, const std::string& target, const RowLayout& layout,
                            const std::set<std::string>& keys, std::span<const std::string> columns);

  // Keys must rise until the next `write`, and their bytes last until then.
  void change(std::string_view key, const std::optional<StoredRow>& before,
              const std::optional<StoredRow>& after);
  void write();
  // Before the commit.
  void finish();

  TableReader& rows() { return *rows_; }
  // Quicker than the rows' own lookup, where keys rise from call to call.
  EmptyKeyRange& finder() { return finder_; }

  ledger::SubjectState state;

 private:
  Transaction& transaction_;
  const std::string& target_;
  const RowLayout& layout_;
  std::unique_ptr<TableRows> rows_ = transaction_.write_rows(target_, layout_);
  EmptyKeyRange finder_{*rows_};
  ChangedParts changed_;
  ledger::Fingerprint delta_;
  std::vector<StoredRow> appended_;
  std::vector<StoredRow> replaced_;
  std::vector<std::string_view> removed_;
  bool needs_a_witness_ = false;
};

}  // namespace elek
