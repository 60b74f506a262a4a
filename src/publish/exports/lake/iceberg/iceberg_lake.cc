// Iceberg's format 2, by copy on write. Each commit is planned from the table's current manifests, since
// others may have compacted it.
#include "publish/exports/lake/iceberg/iceberg_lake.h"

#include <fmt/format.h>

#include "base/security/crypto.h"
#include "base/unicode.h"
#include "publish/exports/lake/data_writer.h"
#include "publish/exports/lake/digest.h"
#include "publish/exports/lake/iceberg/catalog.h"
#include "publish/exports/lake/iceberg/expiry.h"
#include "publish/exports/lake/iceberg/manifests.h"
#include "publish/exports/lake/iceberg/snapshots.h"
#include "publish/exports/lake/iceberg/statistics.h"

namespace elek::lake::iceberg {
namespace {

struct FileTotals {
  std::int64_t files = 0;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;

  explicit FileTotals(std::span<const DataFile> all) : files(std::ssize(all)) {
    for (const DataFile& file : all) {
      rows += file.rows;
      bytes += file.bytes;
    }
  }
};

Json summary_of(const FileTotals& added, const FileTotals& deleted, const FileTotals& all) {
  const char* with_deletions = added.files == 0 ? "delete" : "overwrite";
  Json summary{{"operation", deleted.files == 0 ? "append" : with_deletions}};
  const std::map<const char*, std::int64_t> counts{
      {"added-data-files", added.files}, {"added-records", added.rows},
      {"added-files-size", added.bytes}, {"deleted-data-files", deleted.files},
      {"deleted-records", deleted.rows}, {"removed-files-size", deleted.bytes},
      {"total-data-files", all.files},   {"total-records", all.rows},
      {"total-files-size", all.bytes},   {"total-delete-files", 0},
      {"total-position-deletes", 0},     {"total-equality-deletes", 0}};
  for (const auto& [name, count] : counts) summary[name] = std::to_string(count);
  return summary;
}

class IcebergTable final : public Table, DataWriter::Owner {
 public:
  IcebergTable(Catalog& catalog, Catalog::Loaded loaded, const Subject& subject, const Request& request)
      : catalog_(catalog),
        subject_(subject),
        request_(request),
        metadata_(std::move(loaded.metadata)),
        files_(location_of(metadata_), has_secrets(subject.columns), loaded.login,
               [this] { return catalog_.load(subject_.name).value_or(Catalog::Loaded{}).login; }) {
    if (const Json* current = current_snapshot(metadata_)) read_files(*current);
    if (FileTotals(contents_.files).rows != mark_.rows)
      refuse_foreign_rows(subject.name, fmt::format("it has {} rows, and elek left {}",
                                                    FileTotals(contents_.files).rows, mark_.rows));
    // Someone may have changed a column or the partitions.
    contents_.is_usable = contents_.is_usable && layout_.updates.empty();
  }

  [[nodiscard]] const Contents& contents() const override { return contents_; }

  std::int64_t write(Statements& store, const RowQuery& query) override {
    return writer_.write(store, query);
  }

  bool has_rows_of(Statements& store, const std::string& from) override {
    return digest_files(files_, "", contents_.files, subject_) ==
           digest_stored(store, from, subject_, request_.settings);
  }

  bool commit(const std::set<std::string>& dropped, const State& state, bool keeps_rows) override {
    std::vector<DataFile> after = added_;
    std::vector<DataFile> deleted;
    for (const DataFile& file : contents_.files)
      (dropped.contains(file.path) ? deleted : after).push_back(file);
    const std::string mark = Json(Mark{state, FileTotals(after).rows, mark_.last_compacted}).dump();
    Json snapshot = numbers();
    snapshot["manifest-list"] = write_manifests(dropped);
    snapshot["schema-id"] = layout_.schema["schema-id"];
    // Catalogs refuse a time before their last.
    snapshot["timestamp-ms"] =
        std::max(now() / 1000, metadata_.value("last-updated-ms", std::int64_t{0}) + 1);
    snapshot["summary"] = summary_of(FileTotals(added_), FileTotals(deleted), FileTotals(after));
    if (keeps_rows) snapshot["summary"]["operation"] = "replace";
    snapshot["summary"][mark_key] = mark;

    Json main = metadata_.value("/refs/main"_json_pointer, Json::object());
    main.update({{"action", "set-snapshot-ref"},
                 {"ref-name", "main"},
                 {"type", "branch"},
                 {"snapshot-id", name_.snapshot}});
    Json updates = layout_.updates;
    updates.push_back({{"action", "add-snapshot"}, {"snapshot", snapshot}});
    updates.push_back(main);
    if (layout_.ends_earlier_snapshots) {
      const std::vector<std::int64_t> earlier = snapshots_to_end(metadata_, subject_.name);
      if (!earlier.empty()) updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", earlier}});
    }
    updates.push_back(
        {{"action", "set-properties"}, {"updates", {{mark_key, mark}, {owner_key, state.owner}}}});
    if (!change(layout_.requirements, updates,
                [&](const Json& metadata) { return find_snapshot(metadata, name_.snapshot) != nullptr; }))
      return false;
    contents_ = {state, std::move(after)};
    return true;
  }

  void tidy(bool erases) override {
    if (!may_remove_files(metadata_)) {
      if (erases)
        request_.session.report.warn(
            fmt::format("{} has gc.enabled=false, so its earlier files still have the forgotten rows; have "
                        "the catalog collect them",
                        subject_.name));
      return;
    }
    const bool had_foreign =
        std::ranges::any_of(metadata_.value("snapshots", Json::array()), std::not_fn(is_marked));
    const std::vector<std::int64_t> ids =
        snapshots_to_expire(metadata_, request_.settings.catalog.value().keep_snapshots, erases);
    const auto are_gone = [&](const Json& metadata) { return find_snapshot(metadata, ids[0]) == nullptr; };
    if (!ids.empty() &&
        !change(Json::array(), Json::array({{{"action", "remove-snapshots"}, {"snapshot-ids", ids}}}),
                are_gone) &&
        erases)
      throw Error(ErrorKind::unavailable, subject_.name + " was changed while its snapshots were expired", {},
                  "run again");
    remove_unused_files(files_, metadata_, contents_.files);
    if (!erases) return;
    if (had_foreign || mark_.last_compacted != 0)
      request_.session.report.warn(
          fmt::format("files that another program has compacted {} into may still have the forgotten rows; "
                      "have it remove the table's orphan files",
                      subject_.name));
    if (has_files_of_another_table(files_, metadata_))
      request_.session.report.warn(
          fmt::format("{} also has files of an earlier table, which may still have the forgotten rows; "
                      "remove the table's orphan files",
                      printable(location_of(metadata_))));
    const Json references = metadata_.value("refs", Json::object());
    for (const auto& [name, reference] : references.items())
      if (reference.at("snapshot-id") != metadata_.at("current-snapshot-id"))
        throw Error(
            ErrorKind::usage,
            fmt::format("the tag or branch {} keeps an old snapshot of {}, which may have forgotten rows",
                        in_quotes(name), subject_.name),
            {}, "drop it, and run elek again");
  }

 private:
  struct Manifest {
    Json entry;  // of the list
    std::vector<std::string> paths;
    bool is_misnamed = false;
  };

  void read_files(const Json& snapshot) {
    for (Json& entry : read_manifests(files_, snapshot)) {
      Manifest& manifest = manifests_.emplace_back(std::move(entry));
      read_entries(files_, manifest.entry, false, [&](const Json& listed) {
        if (manifest.entry.value("content", 0) != 0)
          refuse_foreign_rows(subject_.name, "it has delete files");
        const Json& file = listed["data_file"];
        const std::string& path = manifest.paths.emplace_back(file.at("file_path"));
        const auto own = FileName::parse(path, metadata_);
        contents_.is_usable = contents_.is_usable && has_spec(manifest);
        manifest.is_misnamed = listed.value("partition_name", partition_name_) != partition_name_;
        contents_.wants_a_commit = contents_.wants_a_commit || manifest.is_misnamed;
        const Micros partition =
            subject_.window && has_spec(manifest) ? partition_start(file["partition"], *subject_.window) : 0;
        contents_.files.push_back({path,
                                   {partition, own ? own->first : 0, own ? own->last : mark_.last_compacted},
                                   file.at("record_count"),
                                   file.at("file_size_in_bytes"),
                                   own.has_value()});
      });
    }
  }

  [[nodiscard]] bool has_spec(const Manifest& manifest) const {
    return manifest.entry.at("partition_spec_id") == layout_.spec.at("spec-id");
  }

  // Of the snapshot that is to be.
  [[nodiscard]] Json numbers() const {
    Json snapshot{{"snapshot-id", name_.snapshot}, {"sequence-number", name_.sequence}};
    if (const Json* parent = current_snapshot(metadata_))
      snapshot["parent-snapshot-id"] = parent->at("snapshot-id");
    return snapshot;
  }

  std::string path_for(const Extent& extent) override {
    return fmt::format("{}/data/{}-{}-{}-{}.parquet", location_of(metadata_), name_.stem(metadata_),
                       extent.first, extent.last, added_.size());
  }

  void add(DataFile file, const parquet::FileMetaData& metadata) override {
    Json entry = statistics_of(metadata, columns_, layout_.field_ids);
    entry.update(
        {{"content", 0},
         {"file_path", file.path},
         {"file_format", "PARQUET"},
         {"partition", subject_.window ? partition_number(file.extent.partition, *subject_.window) : Json()},
         {"record_count", file.rows},
         {"file_size_in_bytes", file.bytes}});
    manifest_writer_.add({{"data_file", std::move(entry)}}, Status::added);
    added_.push_back(std::move(file));
  }

  // Large manifests of elek's stay as they are while all their files do. The rest are merged.
  std::string write_manifests(const std::set<std::string>& dropped) {
    const auto is_dropped = [&](const std::string& path) { return dropped.contains(path); };
    for (const Manifest& manifest : manifests_) {
      if (!has_spec(manifest) || manifest.paths.empty()) continue;
      if (std::ssize(manifest.paths) > ManifestWriter::entries_max / 2 && !manifest.is_misnamed &&
          std::ranges::none_of(manifest.paths, is_dropped) &&
          FileName::parse(manifest.entry.at("manifest_path").get<std::string>(), metadata_)) {
        manifest_writer_.keep(manifest.entry);
        continue;
      }
      read_entries(files_, manifest.entry, true, [&](Json&& entry) {
        const Status status =
            is_dropped(entry["data_file"].at("file_path")) ? Status::deleted : Status::existing;
        manifest_writer_.add(std::move(entry), status);
      });
    }
    return manifest_writer_.finish();
  }

  // Only if this is still the same table, at the same snapshot.
  bool change(Json requirements, const Json& updates, const std::function<bool(const Json&)>& landed) {
    requirements.push_back({{"type", "assert-table-uuid"}, {"uuid", metadata_.at("table-uuid")}});
    requirements.push_back({{"type", "assert-ref-snapshot-id"},
                            {"ref", "main"},
                            {"snapshot-id", numbers().value("parent-snapshot-id", Json())}});
    std::optional<Json> metadata = catalog_.commit(subject_.name, requirements, updates, landed);
    if (metadata) metadata_ = std::move(*metadata);
    return metadata.has_value();
  }

  Catalog& catalog_;
  const Subject& subject_;
  const Request& request_;
  Json metadata_;
  Files files_;
  std::vector<Column> columns_ = exported_columns(subject_, request_.settings);
  Layout layout_ = layout_for(metadata_, subject_, columns_);
  std::string partition_name_ = partition_field_name(layout_.spec);
  Mark mark_ = current_mark(metadata_, subject_.name);
  Contents contents_{mark_.state};
  std::vector<Manifest> manifests_;
  FileName name_{metadata_.value("last-sequence-number", std::int64_t{0}) + 1,
                 static_cast<std::int64_t>(std::stoull(random_hex(8), nullptr, 16) / 2)};
  ManifestWriter manifest_writer_{
      files_, fmt::format("{}/metadata/{}", location_of(metadata_), name_.stem(metadata_)), layout_,
      numbers()};
  std::vector<DataFile> added_;
  DataWriter writer_{files_, *this, subject_, request_, layout_.field_ids};
};

class IcebergLake final : public Lake {
 public:
  explicit IcebergLake(const Request& request)
      : request_(request), catalog_(request.settings.catalog.value()) {}

  std::unique_ptr<Table> open(const Subject& subject) override {
    std::optional<Catalog::Loaded> loaded = catalog_.load(subject.name);
    if (!loaded) {
      create(subject);
      loaded = catalog_.load(subject.name);
    }
    if (!loaded)
      throw Error(ErrorKind::unavailable, subject.name + " was dropped just as it was made", {}, "run again");
    require_own(*loaded, subject);
    return std::make_unique<IcebergTable>(catalog_, std::move(*loaded), subject, request_);
  }

  void require_own(const Subject& subject) override {
    if (const std::optional<Catalog::Loaded> loaded = catalog_.load(subject.name))
      require_own(*loaded, subject);
  }

 private:
  void require_own(const Catalog::Loaded& loaded, const Subject& subject) const {
    if (const Json& format = loaded.metadata.at("format-version"); format != 2)
      throw Error(ErrorKind::usage,
                  fmt::format("{} has Iceberg's format {}, and elek writes 2", subject.name, format.dump()),
                  {}, "drop the table, and elek exports it anew");
    request_.require_own(loaded.metadata.value("properties", Json::object()).value(owner_key, ""), subject);
  }

  void create(const Subject& subject) {
    const std::vector<Column> columns = exported_columns(subject, request_.settings);
    const Layout layout = layout_for({}, subject, columns);
    catalog_.create({{"name", subject.name},
                     {"schema", layout.schema},
                     {"partition-spec", layout.spec},
                     {"properties",
                      {{"format-version", "2"},
                       {owner_key, request_.owner},
                       {"write.metadata.delete-after-commit.enabled", "true"},
                       {"write.metadata.previous-versions-max", "10"}}}});
    if (std::ranges::contains(columns, Type{Kind::time}, &Column::type))
      request_.session.report.warn(
          subject.name +
          " has a time of day, so Spark cannot read it from Iceberg; if it must, set time_as_text: true");
  }

  const Request& request_;
  Catalog catalog_;
};

}  // namespace

std::unique_ptr<Lake> open_lake(const Request& request) { return std::make_unique<IcebergLake>(request); }

}  // namespace elek::lake::iceberg
