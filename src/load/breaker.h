#pragma once

#include <optional>
#include <string>

#include "pipeline/pipeline.h"
#include "schema/report.h"

namespace elek {

// Whether a share is over its limit, and has enough rows to count.
bool exceeds(std::int64_t part, std::int64_t whole, double limit, std::int64_t min_rows);

// The hold that a batch with these counts has earned, if any. `replaceable` is the number of stored
// rows that it could have deleted.
std::optional<Hold> trip_breaker(const TableSettings& table, const std::string& batch, const Counts& counts,
                                 const ReasonTally& reasons, std::int64_t replaceable);

}  // namespace elek
