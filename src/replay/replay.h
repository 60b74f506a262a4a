#pragma once

#include "load/run.h"
#include "schema/quarantine_filter.h"

namespace elek {

// `elek replay`. `fixed` is an edited export, or empty.
void replay(Run& run, const QuarantineFilter& filter, const std::string& fixed, bool overwrite);

}  // namespace elek
