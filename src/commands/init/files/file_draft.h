#pragma once

#include "base/yaml/setting.h"
#include "commands/init/draft/draft.h"

namespace elek {

// The columns of a table's sample files, and how to read them. `given` has the keys of `source` that the user
// set, and `spelling` is what they say.
Draft draft_from_files(const Samples& samples, const Setting& given, const SpellingOptions& spelling,
                       bool is_tight, Session& session);

}  // namespace elek
