// The only writer of a model's rows. With them it keeps the feed of changes.
#pragma once

#include "spec/settings.h"
#include "store/store.h"

namespace elek {

class ModelGate {
 public:
  ModelGate(Transaction& transaction, std::string name) : transaction_(transaction), name_(std::move(name)) {}

  // Returns whether the table had to be made, and is empty.
  bool prepare(const Subject& subject);
  // The type that the table has for a column.
  [[nodiscard]] std::optional<Type> type_of(const std::string& column) const;
  // Its next build is then whole.
  void outdate();

  std::vector<StagedQuery::Tally> replace_windows(const Subject& subject, const WindowSet& windows,
                                                  const StagedQuery& query);
  // Takes the rows of a temporary table, which it drops, and returns their number. It keeps their
  // fingerprint.
  std::int64_t replace_all(const std::string& temporary);
  // `order_by` calls the table `l`.
  void reorder(const std::string& order_by);
  void empty();
  // Returns how many there were.
  std::int64_t delete_rows_with(const std::string& column, const std::string& text);

 private:
  void refill(const std::string& temporary, const std::string& order_by);

  Transaction& transaction_;
  std::string name_;
  std::string table_ = transaction_.dialect().table(name_);
};

}  // namespace elek
