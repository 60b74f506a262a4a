// A folder of Parquet files for each table. New files wait under names that no reader takes for data. The
// file `_elek` says which files there should be, and writing it is the commit.
#include "publish/exports/lake/parquet_folder.h"

#include <fmt/format.h>

#include <re2/re2.h>
#include <ranges>
#include "base/io/file.h"
#include "base/net/url.h"
#include "base/security/crypto.h"
#include "base/text.h"
#include "base/unicode.h"
#include "publish/exports/lake/data_writer.h"
#include "publish/exports/lake/digest.h"
#include "publish/exports/lake/folder_swap.h"
#include "publish/exports/lake/state.h"

namespace elek::lake {
namespace {

constexpr const char* listing_name = "_elek";
constexpr const char* waiting_prefix = "_elek-new-";
constexpr const char* own_prefix = "elek-";
constexpr std::size_t attempt_bytes = 8;

// A file in its place, one that waits, or a draft of the listing. A copy in another folder is someone's own.
bool is_named_as_own(const std::string& path) {
  static const RE2 own(
      R"(([^/]+_(hour|day|month)_*=[^/]+/)?elek-[0-9a-f]{16}-\d+\.parquet|_elek-new-(elek-)?[0-9a-f]{16}(-\d+)?)");
  return RE2::FullMatch(path, own);
}

std::string waiting_name(const std::string& path) {
  return waiting_prefix + std::filesystem::path(path).stem().string();
}

// "ordered_at_day", unless a column has that name.
std::string partition_name(const Subject& subject) {
  const Window& window = subject.window.value();
  std::string name = fmt::format("{}_{}", subject.columns[window.column].name,
                                 period_names[std::to_underlying(partition_period(window))]);
  while (std::ranges::any_of(subject.columns,
                             [&](const Column& column) { return equal_ignoring_case(column.name, name); }))
    name += '_';
  return name;
}

std::string root_of(const Subject& subject, const ExportSettings& settings) {
  const std::string name = url_escaped(subject.name);
  return fmt::format("{}/{}/", settings.folder, name.starts_with('.') ? replace_all(name, ".", "%2E") : name);
}

class FolderTable final : public Table, DataWriter::Owner {
 public:
  FolderTable(const Subject& subject, const Request& request)
      : files_(request.settings.folder, has_secrets(subject.columns)),
        subject_(subject),
        request_(request),
        root_(root_of(subject, request.settings)) {
    if (is_local()) remove_twin(folder());
    const auto sizes = files_.list(folder());
    for (const std::string& name : std::views::keys(sizes)) present_.insert(name);
    // Its files may be older than a classification.
    if (has_secrets(subject.columns) && is_local() && is_open_to_others(root_)) {
      for (const std::string& name : present_) keep_from_others(root_ + name);
      keep_from_others(root_);
    }
    if (present_.contains(listing_name)) {
      const Json listing = Json::parse(files_.read(root_ + listing_name));
      contents_ = {listing.at("state"), listing.at("files")};
    }
    request.require_own(contents_.state.owner, subject);
    contents_.is_usable = std::ranges::all_of(contents_.files, [&](const DataFile& file) {
      const auto found = sizes.find(sizes.contains(file.path) ? file.path : waiting_name(file.path));
      return found != sizes.end() && found->second == file.bytes;
    });
    put_in_place();
  }

  [[nodiscard]] const Contents& contents() const override { return contents_; }

  std::int64_t write(Statements& store, const RowQuery& query) override {
    return writer_.write(store, query);
  }

  bool has_rows_of(Statements& store, const std::string& from) override {
    if (const auto stranger = about_a_stranger()) throw Error(ErrorKind::usage, *stranger);
    return digest_files(files_, root_, contents_.files, subject_) ==
           digest_stored(store, from, subject_, request_.settings);
  }

  bool commit(const std::set<std::string>& dropped, const State& state, bool /*keeps_rows*/) override {
    std::erase_if(contents_.files,
                  [&](const DataFile& file) { return dropped.contains(file.path) || file.rows == 0; });
    // Readers refuse a folder without files.
    if (contents_.files.empty() && added_.empty()) writer_.write_empty();
    contents_.files.insert(contents_.files.end(), added_.begin(), added_.end());
    contents_.state = state;
    const std::string draft = root_ + waiting_prefix + attempt_;
    files_.write(draft, Json{{"state", state}, {"files", contents_.files}}.dump());
    files_.move(draft, root_ + listing_name);
    put_in_place();
    return true;
  }

  void tidy(bool /*erases*/) override {
    if (const auto stranger = about_a_stranger()) request_.session.report.warn(*stranger);
  }

 private:
  [[nodiscard]] std::optional<std::string> about_a_stranger() const {
    for (const std::string& name : present_)
      if (name.ends_with(".parquet") && !is_named_as_own(name))
        return fmt::format("{} is not elek's, and readers will take its rows for those of {}",
                           printable(root_ + name), subject_.name);
    return std::nullopt;
  }

  std::string path_for(const Extent& /*extent*/) override { return root_ + waiting_name(next_name()); }

  void add(DataFile file, const parquet::FileMetaData& /*metadata*/) override {
    file.path =
        (subject_.window && file.rows != 0 ? partition_folder(file.extent.partition) : "") + next_name();
    present_.insert(waiting_name(file.path));
    added_.push_back(std::move(file));
  }

  [[nodiscard]] std::string next_name() const {
    return fmt::format("{}{}-{}.parquet", own_prefix, attempt_, added_.size());
  }

  // As Hive names them.
  [[nodiscard]] std::string partition_folder(Micros partition) const {
    constexpr std::array<std::size_t, 4> lengths{13, 10, 10, 7};
    const std::size_t length = lengths[std::to_underlying(partition_period(subject_.window.value()))];
    return fmt::format("{}={}/", url_escaped(partition_name(subject_)),
                       partition == Window::none
                           ? "__HIVE_DEFAULT_PARTITION__"
                           : replace_all(timestamp_text(partition).substr(0, length), " ", "-"));
  }

  [[nodiscard]] bool is_local() const { return root_.starts_with('/'); }
  [[nodiscard]] std::string folder() const { return root_.substr(0, root_.size() - 1); }

  [[nodiscard]] std::set<std::string> wanted_names() const {
    std::set<std::string> wanted;
    for (const DataFile& file : contents_.files)
      wanted.insert(present_.contains(file.path) ? file.path : waiting_name(file.path));
    return wanted;
  }

  void swap_at_once() {
    const std::set<std::string> wanted = wanted_names();
    FolderChange change;
    for (const std::string& name : present_)
      if (!wanted.contains(name) && is_named_as_own(name) && !name.starts_with(waiting_prefix))
        change.gone.insert(name);
    for (const DataFile& file : contents_.files)
      if (!present_.contains(file.path) && present_.contains(waiting_name(file.path)))
        change.linked[file.path] = waiting_name(file.path);
    if (change.gone.size() + change.linked.size() < 2 || !swap_in(folder(), change)) return;
    for (const std::filesystem::path& path : change.gone) present_.erase(path);
    for (const std::filesystem::path& path : std::views::keys(change.linked)) present_.insert(path);
  }

  // Without a swap, old files go first, so that a reader may miss a row for a moment, but never sees one
  // twice.
  void put_in_place() {
    if (is_local()) swap_at_once();
    const std::set<std::string> wanted = wanted_names();
    std::erase_if(present_, [&](const std::string& name) {
      const bool goes = !wanted.contains(name) && is_named_as_own(name);
      if (goes) files_.remove(root_ + name);
      return goes;
    });
    for (const DataFile& file : contents_.files) {
      if (present_.erase(waiting_name(file.path)) == 0) continue;
      files_.move(root_ + waiting_name(file.path), root_ + file.path);
      present_.insert(file.path);
    }
  }

  Files files_;
  const Subject& subject_;
  const Request& request_;
  std::string root_;
  std::string attempt_ = random_hex(attempt_bytes);
  std::set<std::string> present_;
  Contents contents_;
  std::vector<DataFile> added_;
  DataWriter writer_{files_, *this, subject_, request_};
};

class ParquetFolder final : public Lake {
 public:
  explicit ParquetFolder(const Request& request) : request_(request) {}

  std::unique_ptr<Table> open(const Subject& subject) override {
    return std::make_unique<FolderTable>(subject, request_);
  }

  void require_own(const Subject& subject) override {
    Files files(request_.settings.folder, false);
    const std::string root = root_of(subject, request_.settings);
    if (files.list(root.substr(0, root.size() - 1)).contains(listing_name))
      request_.require_own(Json::parse(files.read(root + listing_name)).at("state").get<State>().owner,
                           subject);
  }

 private:
  const Request& request_;
};

}  // namespace

std::unique_ptr<Lake> open_parquet_folder(const Request& request) {
  return std::make_unique<ParquetFolder>(request);
}

}  // namespace elek::lake
