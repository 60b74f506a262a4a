#pragma once

#include "commands/init/draft/samples.h"
#include "results/session.h"
#include "spec/input.h"

namespace elek {

// Files with the same columns, or names that differ only in their digits, are one table.
// `given` has the keys of `source` that the user set, and `input` is what they say.
std::vector<Samples> sort_samples(const NamedFiles& files, const Setting& given, const Input& input,
                                  const std::filesystem::path& folder, const Resources& resources);

// Scans a whole sample, a chunk at a time. A fault of the file is a usage Error.
Outline scan_sample(const NamedFiles& files, const std::string& name, const ColumnNames& columns,
                    const ReadOptions& options, const Resources& resources,
                    const std::function<void(Chunk&)>& visit);

}  // namespace elek
