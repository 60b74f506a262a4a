#include "publish/exports/lake/iceberg/manifests.h"

#include <fmt/format.h>
#include "base/text.h"

namespace elek::lake::iceberg {
namespace {

constexpr std::array status_names{"existing", "added", "deleted"};

Json required(int id, std::string_view name, Json type) {
  return {{"name", name}, {"type", std::move(type)}, {"field-id", id}};
}

Json nullable(int id, std::string_view name, Json type) {
  return {{"name", name},
          {"type", Json::array({"null", std::move(type)})},
          {"default", nullptr},
          {"field-id", id}};
}

Json record(std::string_view name, const std::vector<Json>& fields) {
  return {{"type", "record"}, {"name", name}, {"fields", fields}};
}

Json by_column(int id, std::string_view name, int key_id, const char* type) {
  return nullable(id, name,
                  {{"type", "array"},
                   {"logicalType", "map"},
                   {"items", record(fmt::format("k{}_v{}", key_id, key_id + 1),
                                    {required(key_id, "key", "int"), required(key_id + 1, "value", type)})}});
}

Json entry_schema(const Json& spec) {
  std::vector<Json> partition;
  for (const Json& field : spec.at("fields"))
    partition.push_back(nullable(
        field.at("field-id"), partition_field_name(spec),
        field.at("transform") == "day" ? Json{{"type", "int"}, {"logicalType", "date"}} : Json("int")));
  const Json file = record(
      "r2",
      {required(134, "content", "int"), required(100, "file_path", "string"),
       required(101, "file_format", "string"), required(102, "partition", record("r102", partition)),
       required(103, "record_count", "long"), required(104, "file_size_in_bytes", "long"),
       by_column(108, "column_sizes", 117, "long"), by_column(109, "value_counts", 119, "long"),
       by_column(110, "null_value_counts", 121, "long"), by_column(137, "nan_value_counts", 138, "long"),
       by_column(125, "lower_bounds", 126, "bytes"), by_column(128, "upper_bounds", 129, "bytes"),
       nullable(132, "split_offsets", {{"type", "array"}, {"items", "long"}, {"element-id", 133}}),
       nullable(140, "sort_order_id", "int")});
  return record("manifest_entry",
                {required(0, "status", "int"), nullable(1, "snapshot_id", "long"),
                 nullable(3, "sequence_number", "long"), nullable(4, "file_sequence_number", "long"),
                 required(2, "data_file", file)});
}

Json list_schema() {
  const Json summary =
      record("r508", {required(509, "contains_null", "boolean"), nullable(518, "contains_nan", "boolean"),
                      nullable(510, "lower_bound", "bytes"), nullable(511, "upper_bound", "bytes")});
  return record("manifest_file",
                {required(500, "manifest_path", "string"), required(501, "manifest_length", "long"),
                 required(502, "partition_spec_id", "int"), required(517, "content", "int"),
                 required(515, "sequence_number", "long"), required(516, "min_sequence_number", "long"),
                 required(503, "added_snapshot_id", "long"), required(504, "added_files_count", "int"),
                 required(505, "existing_files_count", "int"), required(506, "deleted_files_count", "int"),
                 required(512, "added_rows_count", "long"), required(513, "existing_rows_count", "long"),
                 required(514, "deleted_rows_count", "long"),
                 nullable(507, "partitions", {{"type", "array"}, {"items", summary}, {"element-id", 508}})});
}

Json summary_of(std::set<std::optional<std::int32_t>> partitions) {
  Json summary{{"contains_null", partitions.erase(std::nullopt) != 0}, {"contains_nan", false}};
  if (partitions.empty()) return summary;
  const auto bytes = [](std::int32_t number) {
    return std::string(reinterpret_cast<const char*>(&number), sizeof number);
  };
  summary["lower_bound"] = bytes(partitions.begin()->value_or(0));
  summary["upper_bound"] = bytes(partitions.rbegin()->value_or(0));
  return summary;
}

}  // namespace

std::string partition_field_name(const Json& spec) {
  std::string name;
  for (const Json& field : spec.at("fields"))
    for (const char c : field.at("name").get<std::string>())
      name += is_letter(c) || c == '_' || (is_digit(c) && !name.empty()) ? std::string(1, c)
              : is_digit(c) ? fmt::format("_{}", c)
                            : fmt::format("_x{:X}", static_cast<unsigned char>(c));
  return name;
}

std::vector<Json> read_manifests(const Files& files, const Json& snapshot) {
  std::vector<Json> manifests;
  read_avro(files.read(snapshot.at("manifest-list")), true,
            [&](Json&& manifest) { manifests.push_back(std::move(manifest)); });
  return manifests;
}

void read_entries(const Files& files, const Json& manifest, bool with_statistics,
                  const std::function<void(Json&&)>& visit) {
  read_avro(files.read(manifest.at("manifest_path")), with_statistics, [&](Json&& entry) {
    if (entry.at("status") == std::to_underlying(Status::deleted)) return;
    if (entry["snapshot_id"].is_null()) entry["snapshot_id"] = manifest.at("added_snapshot_id");
    for (const char* number : {"sequence_number", "file_sequence_number"})
      if (entry[number].is_null()) entry[number] = manifest.value("sequence_number", std::int64_t{0});
    Json& partition = entry.at("data_file")["partition"];
    if (!partition.empty()) entry["partition_name"] = partition.begin().key();
    partition = partition.empty() ? Json() : Json(partition.front());
    visit(std::move(entry));
  });
}

ManifestWriter::ManifestWriter(const Files& files, std::string stem, const Layout& layout, Json snapshot)
    : files_(files),
      stem_(std::move(stem)),
      layout_(layout),
      snapshot_(std::move(snapshot)),
      entries_(entry_schema(layout.spec), {{"schema", layout.schema.dump()},
                                           {"schema-id", layout.schema.at("schema-id").dump()},
                                           {"partition-spec", layout.spec.at("fields").dump()},
                                           {"partition-spec-id", layout.spec.at("spec-id").dump()},
                                           {"format-version", "2"},
                                           {"content", "data"}}) {}

void ManifestWriter::add(Json entry, Status status) {
  const Json& sequence = snapshot_.at("sequence-number");
  if (count_ == 0) {
    manifest_ = {{"partition_spec_id", layout_.spec.at("spec-id")},
                 {"content", 0},
                 {"sequence_number", sequence},
                 {"min_sequence_number", sequence},
                 {"added_snapshot_id", snapshot_.at("snapshot-id")}};
    for (const char* name : status_names)
      manifest_[fmt::format("{}_files_count", name)] = manifest_[fmt::format("{}_rows_count", name)] = 0;
  }
  Json& file = entry.at("data_file");
  entry["status"] = std::to_underlying(status);
  if (status != Status::existing) entry["snapshot_id"] = snapshot_["snapshot-id"];
  if (status == Status::added) entry["sequence_number"] = entry["file_sequence_number"] = sequence;
  // A bound may be a value that is to be forgotten.
  if (status == Status::deleted) file["lower_bounds"] = file["upper_bounds"] = nullptr;
  if (status == Status::existing)
    manifest_["min_sequence_number"] = std::min(manifest_["min_sequence_number"], entry["sequence_number"]);
  for (const auto& [unit, more] : {std::pair("files", Json(1)), std::pair("rows", file.at("record_count"))}) {
    Json& count = manifest_[fmt::format("{}_{}_count", status_names[std::to_underlying(status)], unit)];
    count = count.get<std::int64_t>() + more.get<std::int64_t>();
  }
  const Json partition = file["partition"];
  partitions_.insert(partition.is_null() ? std::nullopt : std::optional(partition.get<std::int32_t>()));
  file["partition"] = {{partition_name_, partition}};
  entries_.add(entry);
  if (++count_ == entries_max) end_manifest();
}

void ManifestWriter::end_manifest() {
  if (std::exchange(count_, 0) == 0) return;
  const std::string path = fmt::format("{}-m{}.avro", stem_, manifests_.size());
  const std::string bytes = entries_.finish();
  files_.write(path, bytes);
  manifest_.update(
      {{"manifest_path", path}, {"manifest_length", bytes.size()}, {"partitions", Json::array()}});
  if (const Json summary = summary_of(std::exchange(partitions_, {})); !layout_.spec.at("fields").empty())
    manifest_["partitions"].push_back(summary);
  manifests_.push_back(std::move(manifest_));
}

std::string ManifestWriter::finish() {
  end_manifest();
  AvroWriter list(list_schema(),
                  {{"snapshot-id", snapshot_.at("snapshot-id").dump()},
                   {"parent-snapshot-id", snapshot_.value("parent-snapshot-id", Json()).dump()},
                   {"sequence-number", snapshot_.at("sequence-number").dump()},
                   {"format-version", "2"}});
  for (const Json& manifest : manifests_) list.add(manifest);
  std::string path = stem_ + "-list.avro";
  files_.write(path, list.finish());
  return path;
}

}  // namespace elek::lake::iceberg
