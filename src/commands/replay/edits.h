#pragma once

#include "commands/run.h"

namespace elek {

struct Edits {
  std::string file;  // that `elek quarantine export` has written
  std::string why;
};

// Reads an edited export, and keeps each row beside its entry's original bytes, marked with the run.
// Throws a usage Error, and keeps nothing, if any row cannot be matched with an entry.
void take_edits(Run& run, const Edits& edits);

}  // namespace elek
