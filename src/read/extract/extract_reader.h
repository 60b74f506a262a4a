#pragma once

#include "read/extract/extract.h"
#include "read/json/flattener.h"
#include "read/reader.h"

namespace elek {

// `contract` has the columns as they are judged. The extract and the flattener must outlive the reader.
std::unique_ptr<Reader> open_extract(const Extract& extract, const Flattener& flattener,
                                     std::span<const Column> contract, const Resources& resources);

}  // namespace elek
