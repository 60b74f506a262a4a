#pragma once

#include "format/reader.h"

namespace elek {

// The header is the line, and the delimiter the character, with which most of the contract's
// columns are found. Data never decides either.
std::unique_ptr<Reader> open_csv(const ReadRequest& request);

}  // namespace elek
