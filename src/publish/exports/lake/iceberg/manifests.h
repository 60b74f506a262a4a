// The files in which a snapshot lists its data files. Fields have the names that Iceberg's spec gives them.
#pragma once

#include "publish/exports/lake/files.h"
#include "publish/exports/lake/iceberg/avro_file.h"
#include "publish/exports/lake/iceberg/layout.h"

namespace elek::lake::iceberg {

enum class Status : std::uint8_t { existing, added, deleted };

// The entries of a snapshot's manifest list.
std::vector<Json> read_manifests(const Files& files, const Json& snapshot);
// Visits the files that are not deleted. Their entries have all that they inherit, and `partition` is one
// value, whose name they have as `partition_name`.
void read_entries(const Files& files, const Json& manifest, bool with_statistics,
                  const std::function<void(Json&&)>& visit);

// The spec's, as Avro allows it. Readers in Rust take a field of another name for null, and skip the file.
std::string partition_field_name(const Json& spec);

// Writes the manifests of one new snapshot, and their list.
class ManifestWriter {
 public:
  static constexpr std::int64_t entries_max = 500;

  // Each file's path starts with `stem`. The snapshot needs only its numbers.
  ManifestWriter(const Files& files, std::string stem, const Layout& layout, Json snapshot);

  void keep(Json manifest) { manifests_.push_back(std::move(manifest)); }
  void add(Json entry, Status status);
  // Returns the list's path.
  std::string finish();

 private:
  void end_manifest();

  const Files& files_;
  std::string stem_;
  const Layout& layout_;
  std::string partition_name_ = partition_field_name(layout_.spec);
  Json snapshot_;
  AvroWriter entries_;
  std::vector<Json> manifests_;
  Json manifest_;  // that is being written
  std::int64_t count_ = 0;
  std::set<std::optional<std::int32_t>> partitions_;
};

}  // namespace elek::lake::iceberg
