#pragma once

#include "commands/init/files/sorting.h"

namespace elek {

// A file's name as a pipeline in that folder has it.
std::string as_seen_from(const std::filesystem::path& folder, const std::string& file);

// Finds the pattern of a table's samples, puts them in the order of their arrival, and writes the keys of a
// source that finds them. `given` has the keys that the user set, and `folder` is the pipeline's.
void locate_samples(Samples& group, const Setting& given, const std::filesystem::path& folder);

}  // namespace elek
