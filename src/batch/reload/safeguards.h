// What stops a reload. Each throws an Error, and the reload then changes nothing.
#pragma once

#include "batch/writing/source.h"

namespace elek {

// Of a batch that has been read again.
void require_rows(const Judgement& judgement, const ledger::Batch& earlier);
// `counts` are the new reading's, with its edits. A person's earlier answer stands unless more rows are bad.
void require_no_hold(LedgerPort& transaction, const TableSettings& sender, const ledger::Batch& earlier,
                     const Counts& counts, const std::optional<Hold>& hold);

// Of the table as a whole, before and after its batches are replaced.
class ReloadSafeguards {
 public:
  // It takes a table that something else has changed as it is, if all its batches are read again, and deletes
  // the rows that none has brought.
  ReloadSafeguards(Transaction& transaction, const LoadedTable& table, std::span<const ledger::Batch> batches,
                   bool is_forced, const Resources& resources);
  // Of each batch that is read again.
  void note_outline(const Outline& outline, const Input& input, const std::string& batch);
  // That no row has come under a new key beside its old self, and no column was emptied by a new name.
  void verify(const std::set<std::int64_t>& new_batches) const;

 private:
  struct Size {
    std::int64_t rows;
    std::int64_t accepted;  // of all rows that have come
  };

  [[nodiscard]] Size size() const;
  // Of each column, in the table and its history.
  [[nodiscard]] std::vector<std::int64_t> count_values() const;
  void require_no_new_keys(const std::set<std::int64_t>& new_batches) const;
  void require_only_own_values(std::span<const ledger::Batch> batches) const;
  void take_as_changed(std::span<const ledger::Batch> batches, const Resources& resources) const;

  Transaction& transaction_;
  const LoadedTable& table_;
  bool is_forced_;
  std::int64_t unread_ = 0;  // batches that have written rows
  Size before_ = size();
  std::vector<std::int64_t> values_before_ = count_values();
  // By column, the first batch that lacks it and has an unknown one.
  std::map<std::size_t, std::string> maybe_renamed_;
};

}  // namespace elek
