#pragma once

#include "commands/init/samples.h"

namespace elek {

// Finds the pattern of a table's samples, puts them in the order of their arrival, and writes the keys of a
// source that finds them. `given` has the keys that the user set, and `folder` is the pipeline's.
void locate_samples(Samples& group, const Setting& given, const std::filesystem::path& folder);

}  // namespace elek
