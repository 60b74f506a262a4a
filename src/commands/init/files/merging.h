#pragma once

#include "commands/init/draft/given_merging.h"

namespace elek {

// Chooses the key of a table of files, and what a later file means for the rows of earlier ones.
void draft_merging(Draft& draft, const GivenMerging& given, Session& session);

}  // namespace elek
