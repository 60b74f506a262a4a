#pragma once

#include "commands/init/draft/draft.h"

namespace elek {

// A derived column for each folder such as region=north whose value the files do not have themselves.
void add_partition_columns(Draft& draft);

}  // namespace elek
