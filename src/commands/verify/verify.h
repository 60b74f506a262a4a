#pragma once

#include "commands/run.h"

namespace elek {

struct VerifyJob {
  std::string table;  // empty for all, with the models
  bool repairs = false;
  bool accepts = false;
  bool asks_sources = true;
  std::string why;
};

// `elek verify`.
void verify(Run& run, const VerifyJob& job);

}  // namespace elek
