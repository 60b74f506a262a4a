#include "feeds/files/folders/remote/web_folder.h"

#include <fmt/chrono.h>

#include <set>
#include "base/text.h"
#include "base/unicode.h"
#include "feeds/files/folders/remote/downloader.h"
#include "feeds/files/folders/remote/pages.h"

namespace elek {
namespace {

// Further files are fetched when their turn has come.
constexpr std::size_t downloads_kept_max = 64;
// For this long after its date, a file is downloaded each time if its server cannot say whether it changed.
constexpr Micros changes_for = 7 * day;

// The stamp is the header that asks whether the file has changed.
std::string stamp_in(const Connection::Answer& answer, std::optional<FileDate> date) {
  const std::string tag = answer.header("etag");
  if (!tag.empty() && is_utf8(tag)) return "If-None-Match: " + tag;
  // It counts in seconds, so another change within this one would not show.
  if (answer.modified && std::abs(now() - *answer.modified) > 2 * second)
    return "If-Modified-Since: " + printable(answer.header("last-modified"));
  return std::string(date && now() - date->end > changes_for ? KnownFiles::unchanging : "");
}

std::optional<Error> fault_in(const Downloader::Download& download) {
  const std::string encoding = to_lower(download.answer.header("content-encoding"));
  if (encoding == "br" || encoding == "deflate" || encoding == "compress")
    return Error(ErrorKind::input, "the server has compressed the file with " + encoding, {},
                 "send it the header Accept-Encoding: gzip");
  if (!to_lower(download.answer.header("content-type")).contains("html") || !download.starts_with('<'))
    return std::nullopt;
  return Error(ErrorKind::input, "the server sent a web page (HTML) and not the file", {},
               "it may be a login page, so check the address and its headers");
}

class WebFolder final : public Folder {
 public:
  WebFolder(const Location& location, const std::string& ending)
      : url_(location.url),
        pattern_(location.pattern + ending),
        since_(location.since),
        reads_all_pages_(location.reads_all_pages),
        next_page_(ending.empty() ? location.next_page : ""),
        downloader_({location.login.user, location.login.password}, location.headers, location.limits) {
    url_.insert(std::min(url_.find('?'), url_.size()), ending);
  }

  [[nodiscard]] Listing list(const KnownFiles& known) const override {
    KnownFiles::Stamps stamps = known.stamps();
    Listing listing;
    std::vector<std::pair<std::string, long>> refused;
    bool is_let_in = false;
    for (const std::string& text : dates()) {
      const std::string name = replace_all(pattern_, "{date}", text);
      const std::optional<FileDate> date = parse_file_date(text);
      if (date && !known.wants(*date)) continue;
      const bool is_new = !stamps.contains(name);
      long status = 0;
      try {
        status = refresh(name, stamps[name], kept() < downloads_kept_max);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unavailable || !is_new || listing.files.empty()) throw;
        // The outage comes when this date's turn has, so the earlier ones are loaded.
        listing.files.push_back(fail_later({name, date}, error));
        return listing;
      }
      is_let_in = is_let_in || (entries_.contains(name) && stamps[name] != KnownFiles::unchanging);
      if (!entries_.contains(name) && !is_absence(status)) {
        refused.emplace_back(name, status);
        if (status != 403 && is_new && now() - date->end > day)
          fail_later({name, date}, {ErrorKind::input,
                                    refusal(name, status).what(),
                                    {},
                                    "if it has nothing for this date, discard the batch"});
      }
      if (!entries_.contains(name)) continue;
      listing.files.push_back(entries_[name].file);
      if (entries_[name].may_be_cut)
        listing.warnings.push_back(name +
                                   " came with no length, so a download that broke off would not show");
    }
    if (!refused.empty()) weigh_refusals(refused, is_let_in, listing);
    return listing;
  }

  [[nodiscard]] File open(const std::string& name) const override {
    if (!entries_.contains(name) || (!entries_[name].content && !entries_[name].fault)) {
      if (kept() >= downloads_kept_max && entries_.contains(opened_)) entries_[opened_].content.reset();
      if (const long status = matches(name) ? refresh(name, "", true) : 404;
          !entries_.contains(name) && !is_absence(status))
        throw refusal(name, status);
    }
    if (!entries_.contains(name)) throw Error(ErrorKind::input, "the server no longer has the file");
    const Entry& entry = entries_[opened_ = name];
    if (entry.fault) throw Error(*entry.fault);
    return entry.content->duplicate();
  }

  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    if (!entries_.contains(name) && matches(name)) refresh(name, "", kept() < downloads_kept_max);
    return entries_.contains(name) ? std::optional(entries_[name].file) : std::nullopt;
  }

  // What is read is a copy.
  [[nodiscard]] bool unchanged(const SourceFile& /*file*/) const override { return true; }

  [[nodiscard]] bool matches(const std::string& name) const override {
    return name == replace_all(pattern_, "{date}", date_in(name));
  }

 private:
  struct Entry {
    SourceFile file;
    std::optional<File> content;
    std::string digest;
    std::optional<Error> fault;
    bool may_be_cut = false;
  };

  static bool is_absence(long status) { return status == 204 || status == 404 || status == 410; }

  const SourceFile& fail_later(SourceFile file, const Error& error) const {
    file.modified = now();
    file.writing = SourceFile::Writing::is_over;
    Entry& entry = entries_[file.name];
    return (entry = {.file = std::move(file), .fault = error}).file;
  }

  // Some servers forbid a date that they lack, or refuse one that has not ended. An expired token looks the
  // same, unless a date that the server has can still be read.
  void weigh_refusals(std::span<const std::pair<std::string, long>> refused, bool is_let_in,
                      Listing& listing) const {
    const auto& [name, status] = refused[0];
    const auto known = std::ranges::find_last_if(
        listing.files, [&](const SourceFile& file) { return !entries_[file.name].fault; });
    if (known.empty()) throw refusal(name, status);
    if (!is_let_in) {
      const long answer = downloader_.get({url_of(known[0].name), name, "", false}).answer.status;
      if (answer / 100 != 2 && (status == 403 || !is_absence(answer))) throw refusal(name, status);
    }
    listing.warnings.push_back(fmt::format("the server refuses {} for now, such as {} with status {}",
                                           counted(std::ssize(refused), "date"), name, status));
  }

  [[nodiscard]] std::string url_of(const std::string& name) const {
    return replace_all(url_, "{date}", date_in(name));
  }

  // What a date's document calls the next may be the next date's, which is a batch of its own.
  [[nodiscard]] bool has_more_pages(const Downloader::Download& download, const std::string& name) const {
    if (!reads_all_pages_) return false;
    const PageMarks marks = marks_of(download, next_page_);
    if (marks.address.empty()) return !marks.more.empty();
    const std::optional<FileDate> date = parse_file_date(date_in(name));
    return !date || marks.address.contains(date_in(name)) || !marks.address.contains(text_of(date->end));
  }

  // To a server, a file that was put back to an earlier version is not modified either.
  Downloader::Download fetch(Downloader::Order order) const {
    constexpr std::string_view since = "If-Modified-Since: ";
    Downloader::Download download = downloader_.get(order);
    if (download.answer.status != 304) return download;
    std::string time;
    if (order.condition.starts_with(since)) time = download.answer.header("last-modified");
    if (order.condition.starts_with(since) && time.empty()) time = time_of(order);
    const bool is_another = !time.empty() && printable(time) != order.condition.substr(since.size());
    if (!is_another && !has_more_pages(download, order.name)) return download;
    order.condition.clear();
    return downloader_.get(order);
  }

  // Not every server knows HEAD, and a signed address is for GET alone.
  std::string time_of(const Downloader::Order& order) const {
    try {
      const Connection::Answer answer = downloader_.get({order.url, order.name, "", false, true}).answer;
      if (answer.status == 200) return answer.header("last-modified");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
    }
    return downloader_.get({order.url, order.name, "", false}).answer.header("last-modified");
  }

  static Error refusal(const std::string& name, long status) {
    return {
        ErrorKind::usage,
        fmt::format("the server refuses it with status {}", status),
        {name},
        status == 401 || status == 403 ? "check the token in headers, or the login" : "check the address"};
  }

  [[nodiscard]] std::size_t kept() const {
    std::erase_if(with_content_, [&](const std::string& name) {
      return !entries_.contains(name) || !entries_[name].content;
    });
    return with_content_.size();
  }

  [[nodiscard]] std::string date_in(const std::string& name) const {
    return name.substr(std::min(pattern_.find("{date}"), name.size()), since_.size());
  }

  // Spelt as `since` is.
  [[nodiscard]] std::string text_of(Micros start) const {
    const std::string text =
        fmt::format("{:%Y-%m-%dT%H}", std::chrono::sys_seconds{std::chrono::seconds(start / second)});
    return (since_.contains('-') ? text : replace_all(text, "-", "")).substr(0, since_.size());
  }

  // Without `since`, one that is empty.
  [[nodiscard]] std::vector<std::string> dates() const {
    std::vector<std::string> all{since_};
    for (auto date = parse_file_date(since_); date && date->end <= now(); date = parse_file_date(all.back()))
      all.push_back(text_of(date->end));
    return all;
  }

  // Brings a name's entry up to date, or removes it. Returns the server's status.
  long refresh(const std::string& name, const std::string& loaded_stamp, bool wants_content) const {
    const std::optional<FileDate> date = parse_file_date(date_in(name));
    Entry& entry = entries_[name];
    if (!loaded_stamp.empty() && entry.file.stamp == loaded_stamp) entry.content.reset();
    const std::string stamp = entry.content ? entry.file.stamp : loaded_stamp;
    Downloader::Download download{{.status = 304}};
    std::optional<Error> fault;
    try {
      const Downloader::Order order{url_of(name), name, stamp, wants_content};
      if (stamp != KnownFiles::unchanging) download = fetch(order);
      if (download.answer.status == 200 && has_more_pages(download, name)) {
        if (download.content) fault = join_pages(downloader_, order, next_page_, download);
        // These tell only of the first page.
        download.answer.headers.erase("etag");
        download.answer.modified.reset();
      }
    } catch (const Error&) {
      entries_.erase(name);
      throw;
    }
    const long status = download.answer.status;
    if (status == 304 && !stamp.empty()) {
      if (entry.file.stamp != stamp)
        entry = {{name, date, now(), stamp, false, SourceFile::Writing::is_over}};
      entry.may_be_cut = false;
    } else if (status == 200 || status == 203) {
      take(entry, {name, date}, std::move(download));
      if (fault) entry.fault = fault;
    } else {
      entries_.erase(name);
      if (status == 202)
        throw Error(ErrorKind::unavailable, "the server has yet to make the file", {name}, "run again later");
      if (!is_absence(status) && (status == 401 || status / 100 != 4 || !date)) throw refusal(name, status);
    }
    return status;
  }

  void take(Entry& entry, SourceFile file, Downloader::Download download) const {
    const Connection::Answer& answer = download.answer;
    const std::string seen = download.content ? digest(*download.content) : "";
    file.stamp = stamp_in(answer, file.date);
    file.modified = answer.modified.value_or(
        !entry.file.name.empty() && seen == entry.digest ? entry.file.modified : now());
    if (!answer.modified || answer.header("last-modified") == answer.header("date"))
      file.writing = SourceFile::Writing::is_over;
    entry = {.file = std::move(file), .digest = seen};
    if (!download.content) return;
    entry.fault = fault_in(download);
    entry.may_be_cut = answer.size < 0 && answer.header("transfer-encoding").empty() && !answer.has_frames &&
                       answer.header("content-encoding").empty();
    entry.content = std::move(download.content);
    with_content_.insert(entry.file.name);
  }

  std::string url_;
  std::string pattern_;
  std::string since_;
  bool reads_all_pages_;
  std::string next_page_;
  mutable Downloader downloader_;
  mutable std::map<std::string, Entry> entries_;
  mutable std::set<std::string> with_content_;
  mutable std::string opened_;
};

}  // namespace

std::unique_ptr<Folder> open_web_folder(const Location& location, const std::string& ending) {
  return std::make_unique<WebFolder>(location, ending);
}

}  // namespace elek
