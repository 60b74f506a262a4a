#pragma once

#include <map>
#include <string>

#include "read/bytes/zip_handle.h"

namespace elek {

// The files in a zip archive. Any fault of it is an Error of kind `input`.
class ZipMembers {
 public:
  static constexpr std::int64_t members_max = 10'000;

  // It reads only the archive's table of contents.
  explicit ZipMembers(const File& archive);

  // By name, with / between folders.
  [[nodiscard]] const std::map<std::string, std::uint64_t>& indexes() const { return indexes_; }
  // Inflated into a temporary file, which has no name.
  [[nodiscard]] File open(const std::string& name) const;

 private:
  ZipHandle handle_;
  std::map<std::string, std::uint64_t> indexes_;
  std::uint64_t expansion_allowed_;
  std::uint64_t members_bytes_ = 0;
};

}  // namespace elek
