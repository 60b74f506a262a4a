#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace elek {

// In which of a table's generations a column was in the contract.
struct ColumnHistory {
  std::int64_t added = 0;
  std::vector<std::pair<std::int64_t, std::int64_t>>
      absences;  // the first generation, and the one after the last

  [[nodiscard]] bool was_loaded_in(std::int64_t generation) const {
    return generation >= added && std::ranges::none_of(absences, [&](const auto& absence) {
             return generation >= absence.first && generation < absence.second;
           });
  }
};

}  // namespace elek
