#pragma once

#include "commands/drill/damage.h"
#include "commands/drill/history.h"

namespace elek::drill {

// The batch that is damaged, and where.
struct Target {
  Target(const TableSettings& table, const Delivery& delivery, const History& history,
         const DrillOptions& options, Session& session);

  // So many of the good rows. A larger number takes the same ones, and more.
  [[nodiscard]] Lines sample(std::int64_t count) const;
  // A good row's number, times a power of ten.
  [[nodiscard]] std::string scaled(std::int64_t line, int zeros) const;

  const TableSettings& table;
  const std::string& file;
  const Delivery* next = nullptr;  // the batch after it
  Lines good;                      // the rows that pass the rules
  Lines some;                      // those that a partial fault hits
  bool narrowed = false;           // the user has picked them, so every fault hits only those

  std::optional<std::size_t> number;  // the column that a fault of values hits
  std::optional<Value> sum;           // of that column, if the file is a sheet
  std::size_t renamed = 0;

  struct Group {
    std::size_t column;
    std::string value;
    Lines lines;
  };
  std::optional<Group> group;

 private:
  class Survey;

  std::uint64_t seed_;
  std::vector<Value> numbers_;  // beside `good`
};

}  // namespace elek::drill
