#pragma once

#include <map>
#include "results/report.h"
#include "store/sql.h"

namespace elek {

// The rows that a check objects to.
class Offenders {
 public:
  // Returns whether it is the first.
  bool add(SqlRow row);
  [[nodiscard]] std::int64_t count() const { return count_; }
  // One for each distinct row or, if they are very many, one for exactly all of them.
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  static constexpr std::size_t listed_max = 1000;
  std::map<std::uint64_t, std::int64_t> rows_;
  std::uint64_t sum_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace elek
