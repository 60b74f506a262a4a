#pragma once

#include "commands/init/draft.h"
#include "commands/init/init.h"

namespace elek {

// Chooses the key of a table of files, and what a later file means for the rows of earlier ones.
void draft_merging(Draft& draft, const GivenMerging& given, Session& session);

// Puts what the user has said in the place of what is drafted.
void take_given_merging(Draft& draft, const GivenMerging& given);

}  // namespace elek
