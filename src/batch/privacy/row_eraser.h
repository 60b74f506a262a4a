// Erases or blanks a person's rows in one table, its history and its key log.
#pragma once

#include <map>

#include "batch/gate/gate.h"

namespace elek {

class RowEraser {
 public:
  // `blanked` has names in lower case. Without any, the rows go.
  RowEraser(Transaction& transaction, const LoadedTable& table, StoredCells cells,
            std::vector<std::string> blanked, const Resources& resources);

  // `rejected` are the keys of the person's rows that have not reached the table. `sought` must outlive
  // `erase`.
  void find(const ForgottenValues& sought, const std::set<std::string>& rejected = {});
  void erase();

  std::set<std::string> keys;         // that are the person's with all their past
  std::set<std::string> living_keys;  // that once had the values, and whose row no longer has them
  std::set<std::string> found_rows;   // packed, of the table or the past

  std::int64_t rows = 0;
  std::int64_t versions = 0;  // in the history
  std::int64_t logged = 0;    // entries and rows of the key log

 private:
  struct Place {
    std::string row;
    std::int64_t batch;
    std::int64_t line;
  };

  bool matches(std::string_view row);
  void note_row(std::set<std::string>& noted, std::string_view key, std::string_view row);
  void find_in_the_past(std::set<std::string> rejected);
  void erase_stored_rows(Gate& gate);
  void erase_the_past(Gate& gate);
  [[nodiscard]] std::int64_t count_versions();

  Transaction& transaction_;
  const LoadedTable& table_;
  const std::string& target_ = table_.settings.subject.target;
  std::string history_ = target_ + "_history";
  StoredCells cells_;
  std::vector<std::string> blanked_;
  const Resources& resources_;
  std::optional<ForgottenValues::Tester> tester_;
  std::map<std::string, Place> stored_;  // by key
  bool is_changed_by_hand_ = false;
};

}  // namespace elek
