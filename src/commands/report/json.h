#pragma once

#include <nlohmann/json.hpp>

#include "results/report.h"

namespace elek {

using Json = nlohmann::ordered_json;

// The JSON that programs rely on. Keys are added, never removed or renamed.
Json to_document(const Report& report);
Json to_document(const DrillReport& drill);

// Bytes that are not UTF-8, as a file's name may have, are replaced.
std::string dump(const Json& document, int indent = -1);

}  // namespace elek
