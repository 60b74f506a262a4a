#include "publish/exports/lake/iceberg/expiry.h"

#include <fmt/format.h>

#include <ranges>
#include "base/error.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "publish/exports/lake/iceberg/manifests.h"
#include "publish/exports/lake/iceberg/snapshots.h"

namespace elek::lake::iceberg {
namespace {

std::vector<Json> oldest_first(const Json& metadata) {
  std::vector<Json> snapshots = metadata.value("snapshots", Json::array());
  std::ranges::sort(snapshots, {},
                    [](const Json& each) { return each.value("sequence-number", std::int64_t{0}); });
  return snapshots;
}

std::string last_part(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::string location_of(const Json& metadata) {
  const std::string location = metadata.at("location");
  return location.substr(0, location.find_last_not_of('/') + 1);
}

bool may_remove_files(const Json& metadata) {
  return equal_ignoring_case(metadata.value("properties", Json::object()).value("gc.enabled", "true"),
                             "true");
}

std::vector<std::int64_t> snapshots_to_expire(const Json& metadata, std::size_t kept, bool erases) {
  std::vector<std::int64_t> ids;
  for (const Json& snapshot : oldest_first(metadata))
    if (erases || is_marked(snapshot)) ids.push_back(snapshot.at("snapshot-id"));
  if (!erases) ids.resize(ids.size() > 2 * kept ? ids.size() - kept : 0);
  std::erase(ids, metadata.value("current-snapshot-id", Json()));
  for (const Json& reference : metadata.value("refs", Json::object()))
    std::erase(ids, reference.at("snapshot-id"));
  return ids;
}

std::vector<std::int64_t> snapshots_to_end(const Json& metadata, const std::string& table) {
  if (metadata.value("refs", Json::object()).size() > 1)
    throw Error(ErrorKind::usage,
                fmt::format("a new column of {} has the name of its partition, which the table's tags and "
                            "branches still need",
                            table),
                {}, "drop them, or give the column another name");
  std::vector<std::int64_t> ids;
  for (const Json& snapshot : oldest_first(metadata)) ids.push_back(snapshot.at("snapshot-id"));
  return ids;
}

void remove_unused_files(const Files& files, const Json& metadata, std::span<const DataFile> live) {
  // A commit can only land with a sequence number that is not taken yet.
  std::map<std::string, std::string> doubtful;
  for (const char* part : {"data", "metadata"}) {
    const std::string folder = fmt::format("{}/{}", location_of(metadata), part);
    for (const std::string& name : std::views::keys(files.list(folder)))
      if (const auto own = FileName::parse(name, metadata);
          own && own->sequence <= metadata.value("last-sequence-number", std::int64_t{0}) &&
          find_snapshot(metadata, own->snapshot) == nullptr)
        doubtful[last_part(name)] = fmt::format("{}/{}", folder, name);
  }
  for (const DataFile& file : live) doubtful.erase(last_part(file.path));

  // The oldest snapshot usually has all that are left.
  std::set<std::string> seen;
  for (const Json& snapshot : oldest_first(metadata)) {
    if (doubtful.empty()) return;
    stop_if_interrupted();
    for (const Json& manifest : read_manifests(files, snapshot)) {
      const std::string path = manifest.at("manifest_path");
      doubtful.erase(last_part(path));
      if (seen.insert(path).second)
        read_entries(files, manifest, false, [&](const Json& entry) {
          doubtful.erase(last_part(entry.at("data_file").at("file_path")));
        });
    }
  }
  for (const auto& [name, path] : doubtful) files.remove(path);
}

bool has_files_of_another_table(const Files& files, const Json& metadata) {
  return std::ranges::any_of(
      std::views::keys(files.list(location_of(metadata) + "/data")),
      [&](const std::string& name) { return name.starts_with("elek-") && !FileName::parse(name, metadata); });
}

}  // namespace elek::lake::iceberg
