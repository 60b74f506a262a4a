// The files that `show` has written, for `forget` to find. They are noted beside the pipeline, as `show` only
// reads the store.
#pragma once

#include "spec/pipeline.h"

namespace elek {

// Those that are still there.
std::set<std::filesystem::path> shown_files(const Pipeline& pipeline);
void note_shown_file(const Pipeline& pipeline, const std::filesystem::path& path);

}  // namespace elek
