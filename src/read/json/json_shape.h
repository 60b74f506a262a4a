#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "types/chunk.h"

namespace elek {

// One program writes all rows of a file, so they mostly differ only in their values. This is what
// stood around the values of a row that simdjson has found valid. A row that fits it needs no parser.
class JsonShape {
 public:
  // A value's token within its row, and its column or ColumnNames::none.
  struct Hole {
    std::string_view token;
    std::size_t column;
  };

  void cut_from(std::string_view row, std::span<const Hole> holes);
  // Sets the cells if `text` fits, with no escapes and nothing nested; else leaves them null. The text
  // must be UTF-8, and lie in a Buffer.
  bool read(std::string_view text, Chunk& chunk, std::size_t row) const;

 private:
  struct Step {
    std::string before;
    std::size_t column;
  };

  std::vector<Step> steps_;
  std::string end_;
};

}  // namespace elek
