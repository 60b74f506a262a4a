// Values that a person has typed on the command line.
#pragma once

#include <expected>
#include <map>

#include "spec/input.h"

namespace elek {

// By a column of the stored table.
using TypedValues = std::map<std::size_t, std::string>;

// Each packed, as a row that had it would be stored; or else a column whose text is no value of its type.
// `texts` become their plain spellings.
std::expected<TypedValues, Column> as_stored(Input input, bool cleans, TypedValues& texts);

}  // namespace elek
