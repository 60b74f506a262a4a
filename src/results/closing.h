#pragma once

#include <optional>
#include <string>
#include <vector>

namespace elek {

// What a person brings to close an incident.
struct Closing {
  std::string cause;
  std::string fix;
  std::string rows;
  std::vector<std::string> sums;     // "column=375.47"
  std::vector<std::string> batches;  // that belong to it too, such as a mended file under a new name
  std::string postmortem;            // a path; if empty, in incidents/ beside the pipeline
};

}  // namespace elek
