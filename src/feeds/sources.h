#pragma once

#include "batch/writing/source.h"

namespace elek {

// Reads the `source` of an entry of `tables`. Its kind may decide other settings.
void read_source(const std::filesystem::path& folder, TableSettings& settings,
                 std::vector<std::string>& warnings);

SourceRules source_rules();
// Whether it says where its rows lie.
bool has_a_place(const Setting& source);

}  // namespace elek
