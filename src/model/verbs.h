#pragma once

#include "model/chain.h"

namespace elek::verbs {

// Each takes its whole step, and the value under its own key.
void join(Chain& chain, const Setting& step, const Setting& value);
void diff(Chain& chain, const Setting& step, const Setting& value);

// The name that a step gives to a new column.
std::string column_name(const std::string& name, const Place& place);

}  // namespace elek::verbs
