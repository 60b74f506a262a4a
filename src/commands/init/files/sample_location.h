#pragma once

#include "commands/init/files/sorting.h"

namespace elek {

// A file's name as a pipeline in that folder has it.
std::string as_seen_from(const std::filesystem::path& folder, const std::string& file);

// Finds the pattern of a table's samples, puts them in the order of their arrival, and writes the keys of a
// source that finds them. `given` has the keys that the user set, and `folder` is the pipeline's. `is_alike`
// says whether a file that is no sample has the table's columns.
void locate_samples(Samples& group, const Setting& given, const std::filesystem::path& folder,
                    const std::function<bool(const NamedFiles&, const std::string&)>& is_alike);

}  // namespace elek
