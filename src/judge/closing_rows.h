#pragma once

#include "spec/contract/contract.h"
#include "types/chunk.h"

namespace elek {

struct ClosingRow {
  std::size_t row;
  bool is_note;  // else a label such as "Total", with nothing beside it but numbers
};

// The rows of a chunk, still as text, that sum up its table or stand below it. With a text key and optional
// columns, such a row would pass every rule and double every sum.
std::vector<ClosingRow> find_closing_rows(const Chunk& chunk, const TableContract& table);

// Whether the text has a word such as "total" in it. That alone says little.
bool hints_at_a_sum(std::string_view label);
// Whether the contract lists the field's values, and so judges a label in it.
bool enumerates(const Field& field);

}  // namespace elek
