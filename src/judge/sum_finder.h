#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "judge/verdict.h"
#include "spec/contract/contract.h"
#include "types/chunk.h"

namespace elek {

// Finds a sheet's first or last row that is the sum of the others, whatever its label says. Few and small
// numbers may add up by chance, so it weighs how unlikely that is, and how much the row is like the others.
class SumFinder {
 public:
  struct Cell {
    bool is_null = true;
    bool has_digits = false;
    std::uint64_t hash = 0;
  };
  // In units of a column's last digit. It may wrap around, which leaves a sum equal to its parts.
  struct Amount {
    std::uint64_t exact = 0;
    double real = 0;
  };
  struct Row {
    std::int64_t line = 0;
    std::vector<Cell> cells;
    std::vector<Amount> amounts;
    bool hints_at_a_sum = false;
  };
  // What one chunk adds.
  struct Part {
    std::int64_t rows = 0;
    std::vector<Amount> sums;
    std::vector<Row> head;  // the sheet's first few
    std::optional<Row> last;
  };

  explicit SumFinder(const TableContract& table);

  // For a judged chunk, on any thread.
  [[nodiscard]] Part measure(const Chunk& chunk, const Verdict& verdict) const;
  // In the order of the chunks.
  void add(const Part& part);
  [[nodiscard]] std::optional<std::int64_t> line_of_sum() const;

 private:
  using Others = std::vector<const Row*>;
  // Both are in bits: one more makes it half as likely to be chance.
  [[nodiscard]] std::optional<double> evidence_in(std::size_t measure, const Row& row,
                                                  const Others& others) const;
  [[nodiscard]] double evidence_needed(const Row& row, const Others& others, bool has_an_id) const;
  [[nodiscard]] bool is_the_sum(const Row& row) const;
  [[nodiscard]] Row row_at(const Chunk& chunk, std::size_t row, bool is_at_an_end) const;

  const TableContract& table_;
  std::vector<std::size_t> measures_;  // columns
  Part all_;
};

}  // namespace elek
