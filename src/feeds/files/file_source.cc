#include "feeds/files/file_source.h"

#include "base/text.h"
#include "feeds/files/file_feed.h"

namespace elek {

std::shared_ptr<const Source> read_file_source(const Setting& table, const std::filesystem::path& folder,
                                               TableSettings& /*settings*/,
                                               std::vector<std::string>& warnings) {
  const Setting& source = table.at("source");

  const Location location(source.at("files"), source, folder);
  FileSettings settings{.pattern = location.shown, .dated = location.dated()};
  std::tie(settings.space, settings.name) = location.public_name();
  if (const Setting* lookback = source.find("lookback")) settings.lookback = lookback->duration();
  if (const Setting* settle = source.find("settle")) settings.settle = settle->duration();
  if (source.find("manifest") != nullptr) {
    settings.manifests.emplace(source, location);
  } else if (const Setting* counts = source.find("manifest_counts")) {
    warnings.push_back(
        counts->place().prefix("manifest_counts, which is distinct or all, has no effect without manifest"));
  }
  settings.folder = settings.manifests ? settings.manifests->files() : location.open();
  return std::make_shared<FileSource>(std::move(settings));
}

const FileSettings* files_of(const TableSettings& table) {
  const auto* source = dynamic_cast<const FileSource*>(table.source.get());
  return source != nullptr ? &source->files : nullptr;
}

Source::About FileSource::about() const {
  return {.kind = BatchKind::file,
          .space = files.space,
          .name = files.name,
          .dated = files.dated,
          .has_manifests = files.manifests.has_value(),
          .shown = files.pattern};
}

std::unique_ptr<Feed> FileSource::open(Destination to, const FeedOptions& options) const {
  return std::make_unique<FileFeed>(to, files, options);
}

void FileSource::describe(const Inquiry& inquiry) const {
  Report& report = inquiry.report;
  try {
    inquiry.result.batches.waiting = std::ranges::count_if(
        find_pending(inquiry, files, {}),
        [&](const PendingFile& pending) { return has_new_bytes(pending, inquiry.table, files); });
    inquiry.result.knows_what_waits = true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable && (error.kind() != ErrorKind::usage || files.space == "file"))
      throw;
    report.warn("waiting files were not counted: " + error.describe());
    // A server may only be out of reach from here.
    report.objects = report.objects || files.space == "file";
  }
}

std::optional<ledger::FileStamps> FileSource::glance(const Inquiry& inquiry) const {
  if (files.space != "file" || files.manifests || files.lookback != 0) return std::nullopt;
  return stamps_in_folder(inquiry, files);
}

Manifest FileSource::manifest_of(const std::string& batch, const TableContract& contract) const {
  return files.manifests && files.manifests->examine(batch) ? files.manifests->read(batch, contract)
                                                            : Manifest{};
}

}  // namespace elek
