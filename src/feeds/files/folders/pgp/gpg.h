#pragma once

#include <functional>

#include "base/io/child_process.h"

namespace elek {

// What one run of gpg has said, in the status lines that doc/DETAILS of GnuPG describes.
struct GpgAnswer {
  // The words after the keyword, of each line that has it.
  [[nodiscard]] std::vector<std::vector<std::string>> all(std::string_view keyword) const;
  [[nodiscard]] bool has(std::string_view keyword) const { return !all(keyword).empty(); }
  // Whether it has reported an error with this code of libgpg-error.
  [[nodiscard]] bool has_error(long code) const;

  std::string status;
  bool has_failed = false;
  std::string complaint;  // its last line for people
};

// The gpg program, with a home folder of its own and no network. The folder and its agent go with this
// object, and with this process however that ends.
class Gpg {
 public:
  Gpg();

  // Throws a usage Error if gpg is not installed.
  GpgAnswer run(const std::vector<std::string>& arguments, const File& input,
                const std::function<void(std::string_view)>& take_output) const;

 private:
  std::string home_;
  Cleanup cleanup_;
};

}  // namespace elek
