#pragma once

#include "spec/pipeline.h"
#include "store/dialect.h"

namespace elek {

// What follows FROM for the rows of a child that refer to what the parent does not have.
std::string orphans_of(const Dialect& dialect, const Subject& child, const Parent& parent);

}  // namespace elek
