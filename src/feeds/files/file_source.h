#pragma once

#include "batch/writing/source.h"
#include "feeds/files/manifest_source.h"

namespace elek {

struct FileSettings {
  std::shared_ptr<const Folder> folder;
  std::string pattern;  // as written
  std::string space;    // and `name`, as in Source::About
  std::string name;
  bool dated = false;
  Micros lookback = 0;
  std::optional<Micros> settle;
  std::optional<ManifestSource> manifests;
};

// Each file that matches a pattern is a batch.
class FileSource final : public Source {
 public:
  explicit FileSource(FileSettings files) : files(std::move(files)) {}

  [[nodiscard]] About about() const override;
  [[nodiscard]] bool would_read(const std::string& path) const override {
    return path.starts_with('/') == files.pattern.starts_with('/') &&
           path.contains("://") == files.pattern.contains("://") && files.folder->matches(path);
  }
  [[nodiscard]] std::unique_ptr<Feed> open(Destination to, const FeedOptions& options) const override;
  void describe(const Inquiry& inquiry) const override;
  [[nodiscard]] std::optional<ledger::FileStamps> glance(const Inquiry& inquiry) const override;
  [[nodiscard]] std::optional<SourceOutline> inspect(const Inquiry& inquiry,
                                                     const Resources& resources) const override;
  [[nodiscard]] Manifest manifest_of(const std::string& batch, const TableContract& contract) const override;

  const FileSettings files;
};

std::shared_ptr<const Source> read_file_source(const Setting& table, const std::filesystem::path& folder,
                                               TableSettings& settings, std::vector<std::string>& warnings);

// For the drill, which stands other files in for the real ones. Null if the table reads no files.
const FileSettings* files_of(const TableSettings& table);

}  // namespace elek
