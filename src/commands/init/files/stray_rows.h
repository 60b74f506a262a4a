#pragma once

#include "commands/init/draft/profile.h"

namespace elek {

// Finds the rows of one sample that no label gives away as no data: units below the header, and a last row
// that may be the sum of the others. Their words must not make text of a column.
class StrayRows {
 public:
  // For each row in turn. Returns whether it is set aside, as the first and the last are.
  bool sets_aside(const Chunk& chunk, std::size_t row, bool is_last);

  struct Found {
    bool has_a_sum = false;
    std::int64_t line_of_units = 0;
  };
  // Adds those that are data after all to the profiles, which have the other rows.
  Found settle(std::vector<ColumnProfile>& profiles);

 private:
  struct Row {
    std::int64_t line;
    std::vector<std::optional<std::string>> texts;
    std::vector<CellForm> forms;
  };

  [[nodiscard]] bool has_units(const std::vector<ColumnProfile>& profiles) const;
  [[nodiscard]] bool has_sums() const;

  std::optional<Row> first_;
  std::optional<Row> last_;
  std::vector<double> sums_;
  std::vector<std::int64_t> filled_;
  std::int64_t rows_ = 0;
};

}  // namespace elek
