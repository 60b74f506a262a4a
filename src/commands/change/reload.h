#pragma once

#include "commands/run.h"

namespace elek {

struct ReloadJob {
  std::string table;
  std::string sender;
  Interval interval;
  std::string why;
  bool is_forced = false;
  bool accepts = false;  // the loaded rows as they are
};

// `elek reload`.
void reload(Run& run, const ReloadJob& job);

}  // namespace elek
