#pragma once

#include "format/reader.h"

namespace elek {

// An array of rows, documents with rows at `root`, or JSON Lines under another ending.
std::unique_ptr<Reader> open_json(const ReadRequest& request);
// One row on each line, so that a broken one spoils no other.
std::unique_ptr<Reader> open_json_lines(const ReadRequest& request);

}  // namespace elek
