#pragma once

#include "results/session.h"
#include "spec/pipeline.h"

namespace elek::drill {

// `elek drill`. `document` is the file that the pipeline was read from. Its store is never opened.
void run(const Pipeline& pipeline, const Setting& document, const DrillOptions& options, Session& session);

}  // namespace elek::drill
