#pragma once

#include <nlohmann/json.hpp>

#include "publish/exports/lake.h"

namespace elek::lake {

using Json = nlohmann::json;

// Lakes keep these, so no name may change.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, owner, version, shape, digest, last_batch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, partition, first, last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFile, path, extent, rows, bytes)

}  // namespace elek::lake
