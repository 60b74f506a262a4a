#pragma once

#include "commands/replay/edits.h"
#include "commands/run.h"
#include "results/quarantine_filter.h"

namespace elek {

// `elek replay`. `fixed` is an edited export, or empty.
void replay(Run& run, const QuarantineFilter& filter, const Edits& edits, bool overwrite);

}  // namespace elek
