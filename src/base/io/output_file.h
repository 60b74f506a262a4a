#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include "base/io/file.h"

namespace elek {

// A file that appears whole or not at all: it is written under another name, and renamed at the end.
class OutputFile {
 public:
  // A private one is for its owner alone. One that is replaced keeps its mode, but for what others may do
  // with a private one.
  explicit OutputFile(std::filesystem::path path, bool is_private = false);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void finish();
  [[nodiscard]] std::uint64_t size() const { return written_ + pending_.size(); }

 private:
  void flush();

  std::filesystem::path path_;
  std::filesystem::path draft_;
  File file_;
  std::string pending_;
  std::uint64_t written_ = 0;
};

// For what elek must keep beside a pipeline, and git and other users must not get.
constexpr std::string_view own_folder_name = ".elek";
void make_own_folder(const std::filesystem::path& folder);

void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace elek
