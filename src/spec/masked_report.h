#pragma once

#include "spec/pipeline.h"

namespace elek {

// That of a table, of its history, or of a private table that a model is made from.
const Masking& masking_of(const Pipeline& pipeline, const std::string& subject);

// Every report passes through this before it is shown, or an incident or alert is made of it.
void mask_report(const Pipeline& pipeline, Report& report);

}  // namespace elek
