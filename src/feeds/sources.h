#pragma once

#include "batch/writing/source.h"

namespace elek {

// Reads the `source` of an entry of `tables`. Its kind may decide other settings.
void read_source(const Setting& table, const std::filesystem::path& folder, TableSettings& settings,
                 std::vector<std::string>& warnings);

MergePolicy usual_policy(const Setting& source, bool has_key);

}  // namespace elek
