#include "feeds/files/folders/file_pattern.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace elek {
namespace {

constexpr std::string_view date_placeholder = "{date}";

// `date` is what stands for {date}.
std::string translate(std::string_view segment, std::string_view date) {
  std::string regex;
  while (!segment.empty()) {
    std::size_t size = 1;
    const std::size_t close = segment.starts_with('[') ? segment.find(']', 2) : std::string_view::npos;
    if (segment.starts_with(date_placeholder)) {
      regex += date;
      size = date_placeholder.size();
    } else if (close != std::string_view::npos) {
      const bool negated = segment[1] == '!' || segment[1] == '^';
      const std::string members(segment.substr(negated ? 2 : 1, close - (negated ? 2 : 1)));
      regex += fmt::format("[{}{}]", negated ? "^/" : "", replace_all(members, "\\", "\\\\"));
      size = close + 1;
    } else if (segment[0] == '*' || segment[0] == '?') {
      regex += segment[0] == '*' ? "[^/]*?" : "[^/]";
    } else {
      regex += RE2::QuoteMeta(segment.substr(0, 1));
    }
    segment.remove_prefix(size);
  }
  return regex;
}

std::string translate_path(std::span<const std::string_view> segments, std::string_view date) {
  std::string regex;
  for (const std::string_view folder : segments.first(segments.size() - 1))
    regex += folder == "**" ? "(?:[^/]+/)*" : translate(folder, date) + '/';
  const std::string_view name = segments.back();
  if (name == "**") return regex + ".+";
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos || name.find_first_of("]}", dot) != std::string_view::npos)
    return regex + translate(name, date);
  return fmt::format("{}{}(?i:{})", regex, translate(name.substr(0, dot), date),
                     translate(name.substr(dot), date));
}

// Names are bytes, and need not be UTF-8.
std::shared_ptr<const RE2> compile_regex(const std::string& regex) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return std::make_shared<const RE2>(regex, options);
}

// It takes any letter case, separators and ending of a data file. `before` and `after` may stand around the
// file's own name.
std::string translate_loosely(std::string_view glob, std::string_view before, std::string_view after,
                              const NameDate& date) {
  static const RE2 ending(R"((?i)(\.[a-z]+)?(\.(gz|zst|bz2|xz))?(\.(pgp|gpg|asc))?$)", RE2::Latin1);
  static const RE2 separator(R"(\\[-. ]|_)");
  const std::size_t slash = glob.rfind('/') + 1;
  std::string leaf(glob.substr(slash));
  RE2::Replace(&leaf, ending, "");
  const auto loosely = [&](std::string_view text) {
    std::string regex = translate(text, "\1");
    if (!text.contains('[')) RE2::GlobalReplace(&regex, separator, "[-_. ]?");
    return replace_all(regex, "\1", date.has_month_names() ? R"([^/]*\d{4}[^/]*?)" : R"(\d[-_. T\d]{3,}\d)");
  };
  std::string regex = "(?i)";
  for (const std::string_view folder : split(glob.substr(0, slash), '/'))
    if (!folder.empty()) regex += folder == "**" ? "(?:[^/]+/)*" : loosely(folder) + '/';
  return fmt::format(R"({}{}{}{}(\.(csv|tsv|txt|json|jsonl|ndjson|parquet|avro|xlsx|xml))*)"
                     R"((\.(gz|zst|bz2|xz))?((\.zip)?\.(pgp|gpg|asc))?)",
                     regex, before, loosely(leaf), after);
}

bool has_wildcard(std::string_view segment) {
  return segment.find_first_of("*?[{") != std::string_view::npos;
}

bool is_hidden(std::string_view name) { return name.starts_with('.') || name.starts_with("~$"); }

}  // namespace

std::expected<FilePattern, std::string> FilePattern::compile(std::string_view written) {
  static const RE2 with_format(R"(\{date:([^}]*)\})", RE2::Latin1);
  FilePattern pattern;
  std::string glob(written);
  if (std::string format; RE2::PartialMatch(glob, with_format, &format)) {
    const auto date = NameDate::of_format(format);
    if (!date) return std::unexpected(date.error());
    if (glob.contains(date_placeholder)) return std::unexpected("give each {date} in it the same format");
    pattern.date_ = *date;
    glob = replace_all(glob, "{date:" + format + '}', date_placeholder);
  }
  if (replace_all(replace_all(glob, "[{]", ""), date_placeholder, "").contains('{'))
    return std::unexpected("the only placeholder is {date}; write a plain { as [{]");
  if (glob.empty() || glob.ends_with('/')) return std::unexpected("name files, as in incoming/*.csv");
  const auto all = split(glob, '/');
  std::span<const std::string_view> segments = all;
  for (; segments.size() > 1 && !has_wildcard(segments[0]); segments = segments.subspan(1))
    pattern.root_ += std::string(segments[0]) + '/';
  const auto starts_with_host = [&](std::string_view scheme) {
    return glob.starts_with(scheme) && pattern.root_.size() > scheme.size() + 1;
  };
  if (glob.contains("://") && !starts_with_host("s3://") && !starts_with_host("sftp://"))
    return std::unexpected(
        "an address must start with s3:// and a bucket, or with sftp:// or https:// and a host");
  pattern.dated_ = glob.contains(date_placeholder);
  pattern.glob_ = glob.substr(pattern.root_.size());
  pattern.whole_ = compile_regex(translate_path(segments, fmt::format("({})", pattern.date_.regex())));
  pattern.lenient_ = compile_regex(translate_path(segments, "[^/]*"));
  if (!pattern.whole_->ok()) return std::unexpected("a [...] in it is not a valid set of characters");
  for (std::size_t index = 0; index < segments.size() && !pattern.recursive_; ++index) {
    pattern.recursive_ = segments[index] == "**";
    if (!pattern.recursive_ && index + 1 < segments.size())
      pattern.folders_.push_back(compile_regex(translate(segments[index], "[^/]*")));
  }
  return pattern;
}

std::optional<FilePattern::Match> FilePattern::match(std::string_view name) const {
  if (!name.starts_with(root_) || is_hidden(name.substr(name.rfind('/') + 1)) || is_unfinished(name))
    return std::nullopt;
  name.remove_prefix(root_.size());
  if (!dated_) return RE2::FullMatch(name, *whole_) ? std::optional(Match{}) : std::nullopt;
  // With several, as in {date}/{date}.csv, the last is the finest.
  std::vector<std::string_view> groups(static_cast<std::size_t>(whole_->NumberOfCapturingGroups()) + 1);
  if (!whole_->Match(name, 0, name.size(), RE2::ANCHOR_BOTH, groups.data(), static_cast<int>(groups.size())))
    return std::nullopt;
  return date_.parse(groups.back()).transform([](FileDate date) { return Match{date}; });
}

bool FilePattern::resembles(std::string_view name) const {
  return dated_ && !is_unfinished(name) && !is_hidden(name.substr(name.rfind('/') + 1)) &&
         RE2::FullMatch(name.substr(root_.size()), *lenient_);
}

FilePattern::Nearness FilePattern::nearness(std::string_view name) const {
  if (!name.starts_with(root_) || is_hidden(name.substr(name.rfind('/') + 1)) || is_unfinished(name))
    return Nearness::none;
  name.remove_prefix(root_.size());
  if (!loose_) {
    const bool has_date_in_leaf = glob_.find(date_placeholder, glob_.rfind('/') + 1) != std::string::npos;
    loose_ = compile_regex(translate_loosely(glob_, has_date_in_leaf ? "[^/]*" : "", "[^/.]*", date_));
    close_ = compile_regex(translate_loosely(glob_, "", has_date_in_leaf ? "[^/.]*" : "", date_));
  }
  return !RE2::FullMatch(name, *loose_)            ? Nearness::none
         : dated_ && RE2::FullMatch(name, *close_) ? Nearness::close
                                                   : Nearness::loose;
}

bool FilePattern::is_unfinished(std::string_view name) const {
  constexpr std::array<std::string_view, 11> endings{".part",       ".filepart",   ".partial",  ".tmp",
                                                     ".temp",       ".crdownload", ".download", ".uploading",
                                                     ".inprogress", ".incomplete", "._copying_"};
  const auto ends_in = [](std::string_view text, std::string_view ending) {
    return text.size() >= ending.size() &&
           equal_ignoring_case(text.substr(text.size() - ending.size()), ending);
  };
  return std::ranges::any_of(
      endings, [&](std::string_view ending) { return ends_in(name, ending) && !ends_in(glob_, ending); });
}

bool FilePattern::may_enter(std::string_view folder, std::size_t depth) const {
  // Spark and Hadoop write there until a job is through.
  if (is_hidden(folder) || (folder == "_temporary" && !glob_.contains(folder))) return false;
  return depth < folders_.size() ? RE2::FullMatch(folder, *folders_[depth]) : recursive_;
}

}  // namespace elek
