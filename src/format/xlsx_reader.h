#pragma once

#include "format/reader.h"

namespace elek {

// The header is found as in CSV. A row's line is its number in the sheet, and its raw form is JSON.
std::unique_ptr<Reader> open_xlsx(const ReadRequest& request);

}  // namespace elek
