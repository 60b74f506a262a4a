#pragma once

#include "commands/init/draft.h"
#include "commands/init/init.h"

namespace elek {

// A draft for each stream that the job's tap discovers, or for those that are named.
std::vector<Draft> draft_from_tap(const InitJob& job, Session& session);

}  // namespace elek
