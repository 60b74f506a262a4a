#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "judge/verdict.h"
#include "spec/contract/contract.h"
#include "types/chunk.h"

namespace elek {

// Finds a file's first or last row that is the sum of the others, whatever its label says. Few and small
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
    std::vector<Row> head;       // the file's first few
    std::vector<Row> tail;       // its last two
    std::optional<Row> closing;  // a last one that is known to be no data
  };
  struct Findings {
    std::vector<std::int64_t> lines;  // of the sum, and of a mean beside it
    std::int64_t grand_total = 0;     // the line of one that the others give twice, as they include subtotals
  };

  explicit SumFinder(const TableContract& table);

  // For a judged chunk, on any thread.
  [[nodiscard]] Part measure(const Chunk& chunk, const Verdict& verdict) const;
  // In the order of the chunks.
  void add(const Part& part);
  [[nodiscard]] Findings findings() const;

 private:
  using Others = std::vector<const Row*>;
  // That the rows which were added, but for those `apart`, give so many times a row.
  struct Claim {
    const Row& row;
    std::vector<const Row*> apart{&row};
    int times = 1;
  };
  // Both are in bits: one more makes it half as likely to be chance.
  [[nodiscard]] std::optional<double> evidence_in(std::size_t measure, const Claim& claim,
                                                  const Others& others) const;
  [[nodiscard]] double evidence_needed(const Row& row, const Others& others, bool has_an_id) const;
  [[nodiscard]] bool holds(const Claim& claim) const;
  [[nodiscard]] bool is_the_mean(const Row& row, const Row& sum) const;
  [[nodiscard]] Row row_at(const Chunk& chunk, std::size_t row, bool is_at_an_end) const;

  const TableContract& table_;
  std::vector<std::size_t> measures_;  // columns
  Part all_;
};

}  // namespace elek
