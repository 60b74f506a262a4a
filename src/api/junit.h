#pragma once

#include "base/io/output_file.h"
#include "spec/contract/contract.h"

namespace elek::api {

struct JunitCase {
  std::string classname;
  std::string name;
  Outcome outcome = Outcome::pass;  // a warning is written as skipped
  std::string message;
};

class JunitFile {
 public:
  // Fails here, before any work, if the file cannot be written.
  explicit JunitFile(const std::filesystem::path& path) : file_(path) {}
  void finish(const std::string& suite, const std::vector<JunitCase>& cases);

 private:
  OutputFile file_;
};

// One case for each rule, check and held file of `elek check`.
std::vector<JunitCase> junit_cases(const TableContract& contract, const Report& report);

}  // namespace elek::api
