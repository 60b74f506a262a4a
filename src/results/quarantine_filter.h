#pragma once

#include <string>
#include <vector>

namespace elek {

// Picks entries of the quarantine. What is empty picks all.
struct QuarantineFilter {
  std::string table;
  std::string batch;
  std::string column;
  std::string rule;
  std::string state = "open";  // or "all"
  std::vector<std::string> ids;
  std::string sender;
  std::vector<std::string> key;
};

}  // namespace elek
