// A key as people type it: its values in order, with commas between them, or each as COLUMN=VALUE.
#pragma once

#include "spec/pipeline.h"
#include "types/chunk.h"

namespace elek {

struct SoughtKey {
  // Throws a usage Error, which repeats no value, if the words do not fit the columns of the key.
  SoughtKey(const TableSettings& table, std::span<const std::string> words);

  // For a record whose key cannot be read.
  [[nodiscard]] bool may_be_in(std::string_view record) const;
  // Whether it is one of the readings, and in the letter case that was typed. A command that changes rows
  // takes no other.
  [[nodiscard]] bool is_as_typed(std::string_view key) const {
    return std::ranges::contains(std::span(readings).first(typed_readings), key);
  }

  // Packed, the likeliest first: as the table shows it, as a sender spells it, and in another letter case.
  std::vector<std::string> readings;
  std::size_t typed_readings = 0;
  std::vector<std::string> texts;  // as typed
  std::string misfit;              // why there is no reading, if there is none
};

// Of a row that is judged and protected, packed. Empty if it cannot be read.
std::string key_in(const Chunk& chunk, std::size_t row, const RowLayout& layout);

// Both masked if the table is private: `order 7, line 2`, and the same as a JSON object.
Listing::Cell describe_key(std::string_view key, const RowLayout& layout);

}  // namespace elek
