// A note beside the pipeline of the store that it has last loaded, by which a new and empty one is noticed.
#pragma once

#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

// `file` is the pipeline's. Neither fails.
void warn_of_former_store(const std::filesystem::path& file, const StoreSettings& store, Session& session);
void note_store(const std::filesystem::path& file, const StoreSettings& store);

}  // namespace elek
