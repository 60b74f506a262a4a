// Erases the rows with some values from a table, and from all that the ledger keeps of it.
#pragma once

#include <map>
#include "batch/gate/gate.h"
#include "batch/table/loaded_table.h"
#include "ledger/past/layouts.h"

namespace elek {

// Values of some columns, as the table stores them.
struct ErasedValues {
  std::vector<std::size_t> columns;
  std::set<std::string> tuples;              // each packed
  std::map<std::string, std::string> plain;  // by tuple, for one hashed column
};

// The rows of a table that have one of the tuples.
std::int64_t count_rows_with(Transaction& transaction, const LoadedTable& table, const ErasedValues& values);

class Eraser {
 public:
  Eraser(Transaction& transaction, const LoadedTable& table, ErasedValues values, const Resources& resources);

  void erase(const std::string& why);

  // What the erased rows had in some columns.
  [[nodiscard]] std::set<std::string> tuples_in(std::span<const std::size_t> columns) const;

  std::int64_t rows = 0;
  std::int64_t versions = 0;  // in the history
  std::int64_t entries = 0;   // of the quarantine

 private:
  [[nodiscard]] bool matches(std::string_view row) const;
  void note_row(std::set<std::string>& keys, std::string_view key, std::string_view row);
  void record_digests(const std::string& why);
  void erase_stored_rows(Gate& gate);
  // Finds the keys that had the values once.
  void search_the_past(Gate& gate);
  void erase_the_past(Gate& gate);
  void erase_quarantine(const ledger::Batch& batch);
  void erase_mentions();

  Transaction& transaction_;
  const LoadedTable& table_;
  const std::string& target_ = table_.settings.subject.target;
  ErasedValues values_;
  const Resources& resources_;
  ForgottenValues digests_;
  std::set<std::string> keys_;         // erased with all their past
  std::set<std::string> living_keys_;  // whose present row does not have the values
  std::set<std::string> erased_rows_;
};

}  // namespace elek
