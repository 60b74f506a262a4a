#pragma once

#include "commands/init/draft/draft.h"
#include "commands/init/draft/profile.h"

namespace elek {

// Gives each property the type that holds what its profile has seen, and what tomorrow's values are likely to
// be, and the draft the settings that reading them takes. A profile of null is of a column that has its type.
// `given` has what the user has set.
void draft_types(Draft& draft, std::span<const ColumnProfile* const> profiles, const SpellingOptions& given);

}  // namespace elek
