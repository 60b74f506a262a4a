#pragma once

#include "format/reader.h"

namespace elek {

// An object container file. A row's line is its number, and its raw record is its JSON.
std::unique_ptr<Reader> open_avro(const ReadRequest& request);

}  // namespace elek
