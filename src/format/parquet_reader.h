#pragma once

#include "format/reader.h"

namespace elek {

// A row's line is its number, from 1, and its raw form is JSON of the contract's columns.
std::unique_ptr<Reader> open_parquet(const ReadRequest& request);

}  // namespace elek
