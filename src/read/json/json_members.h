#pragma once

#include <string>
#include <vector>

#include "types/chunk.h"

namespace elek {

// A member of a JSON object, or an element of an array, whose key is then its place from 0.
struct JsonMember {
  std::string key;
  std::string_view json;  // within the text that was split
  Value value;
  CellForm form;
};

// Splits an object or array one level deep, or returns false if it is not valid. The chunk keeps any text
// that had escapes.
bool split_json(std::string_view json, Chunk& chunk, std::vector<JsonMember>& members);

}  // namespace elek
