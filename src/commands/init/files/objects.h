#pragma once

#include "commands/init/files/sorting.h"

namespace elek {

// Puts a column for each member in place of one that has objects with a few, plain keys. The same for the
// elements of the list that is to be unnested.
void open_objects(Samples& samples, const Resources& resources);

}  // namespace elek
