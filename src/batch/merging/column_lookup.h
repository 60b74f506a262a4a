#pragma once

#include "merge/sort/record.h"
#include "store/store.h"

namespace elek {

// Looks up some columns of incoming rows in a table, by columns other than its key.
class ColumnLookup {
 public:
  struct Target {
    const std::string& table;
    std::span<const Column> by;
    std::span<const RowLayout::Slot> give;  // what to fetch of a row that is found
  };
  // `from` are columns of the incoming rows, one for each of the target's `by`.
  ColumnLookup(TablePort& transaction, const RowLayout& incoming, std::vector<std::size_t> from,
               const Target& target);

  struct Answer {
    std::string_view sought;  // packed; empty if any part of it is null
    std::optional<std::string_view> found;
  };
  // One for each record, valid until the next call.
  std::span<const Answer> find(std::span<const Record> records);

  // The sought columns' names, and their values in a record, for a message.
  [[nodiscard]] std::string names() const;
  [[nodiscard]] std::string values(const Record& record) const;

 private:
  const RowLayout& incoming_;
  std::vector<std::size_t> slots_;
  std::unique_ptr<const RowLayout> layout_;
  std::unique_ptr<TableReader> rows_;
  std::vector<Answer> answers_;
  Arena bytes_;
};

}  // namespace elek
