#pragma once

#include <string>
#include <vector>

#include "load/session.h"
#include "pipeline/input.h"

namespace elek {

struct CheckJob {
  Input input;
  std::vector<std::string> files;  // "-" is standard input
};

// `elek check`: the fates that the files' rows would have in an empty table, in the order given.
void check_files(const CheckJob& job, Session& session);

}  // namespace elek
