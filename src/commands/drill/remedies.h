#pragma once

#include "commands/drill/faults.h"

namespace elek::drill {

// Lines of elek.yaml that may catch such a fault, the most promising first. Each has yet to be tried.
std::vector<std::string> remedies_for(Symptom symptom, const Target& target, const Delivery& delivery);

}  // namespace elek::drill
