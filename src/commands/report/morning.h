#pragma once

#include "spec/pipeline.h"

namespace elek {

// The page of `elek report`. `status` is what `elek status` finds, with its advice.
std::string morning_page(Transaction& transaction, const Pipeline& pipeline, const Report& status);

// The page of `elek drill`.
std::string drill_page(const Pipeline& pipeline, const Report& report);

}  // namespace elek
