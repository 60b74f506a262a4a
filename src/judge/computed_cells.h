// The cells that expressions give: `clean` and `derive`.
#pragma once

#include <vector>
#include "judge/verdict.h"
#include "spec/shaping.h"

namespace elek {

// What expressions may know of the batch.
struct BatchFacts {
  std::string_view name;
  std::optional<Micros> date;
  std::vector<std::int64_t> sum_lines;  // rows that an earlier reading has found to add up the others
};

// For cells that are still text. Each expression sees them as they were sent.
void clean_cells(std::span<const ComputedColumn> cleaned, const TableContract& table, Chunk& chunk,
                 Verdict& verdict);

// Adds the columns _date and _file to the chunk.
void append_facts(const BatchFacts& batch, Chunk& chunk);
// Fills a column as a reader would, from those that are judged already.
void derive_cells(const ComputedColumn& derived, const TableContract& table, Chunk& chunk, Verdict& verdict);

}  // namespace elek
