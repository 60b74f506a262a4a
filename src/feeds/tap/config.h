#pragma once

#include <filesystem>

#include <span>
#include "base/security/secrets.h"
#include "base/yaml/setting.h"

namespace elek::tap {

// A tap's config. Taps save a renewed token in it, after which the old one no longer works.
class Config {
 public:
  Config() = default;
  // A map, or the name of a JSON file in `folder`.
  Config(const Setting& setting, const std::filesystem::path& folder, std::span<const std::string> command);

  // As the pipeline has it; empty if the tap gets none.
  [[nodiscard]] const std::string& given() const { return given_; }
  // The user's own file, if the tap can write to it. Or else empty, and the tap gets a copy of `current`.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  // With what the tap has renewed.
  [[nodiscard]] std::string current() const;
  // Keeps, beside the pipeline, what the tap has changed in its copy.
  void keep_renewed(const std::string& copy) const;
  // Adds those of one form of it.
  void add_secrets(const std::string& text, Secrets& secrets) const;

 private:
  std::string given_;
  std::filesystem::path file_;
  std::filesystem::path renewed_;
  std::vector<std::string> variables_;  // what each ${NAME} gave
};

}  // namespace elek::tap
