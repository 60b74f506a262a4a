#pragma once

#include "commands/run.h"

namespace elek {

struct ForgetJob {
  std::string table;
  std::vector<std::string> conditions;  // COLUMN=VALUE, all of which must hold
  std::string why;
  bool cascade = false;
  std::vector<std::string> blank;  // lists of columns, between commas
};

// `elek forget`.
void forget(Run& run, const ForgetJob& job);

// Does what an earlier forget has left undone. Returns whether nothing is pending then.
bool finish_forgetting(Run& run);
// For `status`.
void report_pending_erasures(LedgerPort& transaction, Report& report);

}  // namespace elek
