#pragma once

#include "commands/init/draft/draft.h"

namespace elek {

// What the user said in place of a guess, as the flags have it; empty if nothing.
struct GivenMerging {
  std::string key;
  std::string on_change;
  std::string replace;
};

// `names` has commas between them, or is "none".
void take_given_key(Draft& draft, const std::string& names);
// Puts what the user has said in the place of what is drafted.
void take_given_merging(Draft& draft, const GivenMerging& given);

}  // namespace elek
