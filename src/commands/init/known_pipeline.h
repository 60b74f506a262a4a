#pragma once

#include "base/yaml/setting.h"
#include "commands/init/draft/draft.h"

namespace elek {

// The pipeline that `init --add` adds to, as it is written. Without --add, it has nothing.
class KnownPipeline {
 public:
  KnownPipeline() = default;
  explicit KnownPipeline(std::filesystem::path file);

  // Whether a table, a model or a contract's file has this name.
  [[nodiscard]] bool has_name(const std::string& name) const;

  // The table that reads it, if any. An address or a command with a variable in it may be any.
  [[nodiscard]] std::optional<std::string> table_of_files(const Samples& samples) const;
  [[nodiscard]] std::optional<std::string> table_of_relation(const std::string& url,
                                                             const std::string& relation) const;
  // `command` is a YAML list.
  [[nodiscard]] std::optional<std::string> table_of_stream(const std::string& command,
                                                           const std::string& stream) const;

  // A table's name and columns.
  [[nodiscard]] Draft outline_of(const std::string& table) const;
  // Throws if the samples' pattern would also take another table's files.
  void refuse_overlap(const Samples& samples) const;

  // Its text with the drafts' tables added, and all else as it was.
  [[nodiscard]] std::string text_with(const std::vector<Draft>& drafts) const;

 private:
  [[nodiscard]] std::span<const Setting> tables() const;
  // The first table for whose `source` the test holds.
  [[nodiscard]] std::optional<std::string> table_where(const std::function<bool(const Setting&)>& test) const;
  [[nodiscard]] bool has_only_gained(const std::string& text, const Setting& added) const;

  std::filesystem::path file_;
  std::string text_;
  Setting document_{Setting::Shape::map, {}};
};

}  // namespace elek
