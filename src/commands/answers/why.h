#pragma once

#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

// `elek why`. It only reads.
void tell_why(const Pipeline& pipeline, const std::string& table, std::span<const std::string> key,
              Session& session);

}  // namespace elek
