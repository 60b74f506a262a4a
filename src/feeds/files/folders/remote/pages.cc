#include "feeds/files/folders/remote/pages.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "base/text.h"
#include "base/unicode.h"
#include "read/json/json_members.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

constexpr std::int64_t pages_max = 10'000;
constexpr std::size_t page_bytes_max = 64 * mebibyte;

Error unreadable_pages(const std::string& why) {
  return {ErrorKind::input,
          "the answer is only the first of several pages, and " + why,
          {},
          "read it with a Singer tap such as tap-rest-api-msdk; if the first page is all that you want, set "
          "pages: first"};
}

std::string text_of_page(const File& page) {
  std::string text(page.size() <= page_bytes_max ? page.size() : 0, '\0');
  text.resize(page.read(0, text));
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

std::string resolved(const std::string& base, const std::string& link) {
  const std::size_t host_at = base.find("//");
  const std::string without_query = base.substr(0, base.find('?'));
  const std::string origin = without_query.substr(0, without_query.find('/', host_at + 2));
  const std::string start = link.find("://") < link.find('?') ? ""
                            : link.starts_with("//")          ? base.substr(0, host_at)
                            : link.starts_with('/')           ? origin
                            : link.starts_with('?')           ? without_query
                            : origin == without_query ? origin + '/'
                                                      : without_query.substr(0, without_query.rfind('/') + 1);
  return replace_all(start + link, " ", "%20");
}

// What the members beside a document's rows say of further pages.
class PageMarks {
 public:
  explicit PageMarks(std::string_view document) {
    if (document.starts_with('{')) read(document, 0);
    if (pages_ > page_ && more.empty()) more = "its number of pages";
    if (has_rows_ && !is_last_) return;
    address.clear();
    more.clear();
  }

  std::string address;
  std::string more;  // the member that says so

 private:
  void read(std::string_view object, int depth) {
    std::vector<JsonMember> members;
    if (!split_json(object, texts_, members)) return;
    for (const JsonMember& member : members) {
      const bool is_list = member.form == CellForm::nested && member.json.starts_with('[');
      has_rows_ = has_rows_ || (is_list && trim(member.json.substr(1)) != "]");
      if (!is_list && !member.value.is_null()) weigh(member);
      if (member.form == CellForm::nested && !is_list && depth < 2) read(member.json, depth + 1);
    }
  }

  void weigh(const JsonMember& member) {
    static const RE2 next(
        "(odata|_)?next(page|records)?(url|uri|link|href|token|cursor|offset)?|continuationtoken");
    static const RE2 has_more("has(more|next)(pages?|results)?|more(results)?");
    static const RE2 link(R"re((?s)(?:\{.*"(?:href|link|url|uri)"\s*:\s*")?((?:https?:|\\?/|\?)[^"]*).*)re");
    std::string name = to_lower(member.key);
    std::erase_if(name, [](char c) { return !is_letter(c); });
    const std::string_view text = member.value.text();
    if (RE2::FullMatch(name, has_more) && member.form == CellForm::boolean) {
      text == "true" ? void(more = in_quotes(member.key)) : void(is_last_ = true);
    } else if (RE2::FullMatch(name, next) && !text.empty() && text != "false" && text != "0" &&
               text != "-1") {
      std::string found;
      RE2::FullMatch(text, link, &found) ? address = replace_all(found, "\\/", "/")
                                         : more = in_quotes(member.key);
    } else if (member.form == CellForm::number &&
               (name == "totalpages" || name == "lastpage" || name == "pagecount")) {
      pages_ = std::strtod(std::string(text).c_str(), nullptr);
    } else if (member.form == CellForm::number && (name == "page" || name == "currentpage")) {
      page_ = std::max(std::strtod(std::string(text).c_str(), nullptr), 1.0);
    }
  }

  Chunk texts_;
  bool has_rows_ = false;
  bool is_last_ = false;
  double page_ = 1;
  double pages_ = 0;
};

bool starts_as_json(const File& file) {
  std::string start(256, '\0');
  start.resize(file.read(0, start));
  return trim(replace_all(start, byte_order_mark, "")).starts_with('{');
}

}  // namespace

std::expected<std::string, Error> next_page_of(const Downloader::Download& page) {
  static const RE2 next(R"re((?i)<([^>]*)>[^,<]*;\s*rel\s*=\s*(?:"(?:[^"]*\s)?next[\s"]|next\b))re");
  const std::string links = page.answer.header("link");
  if (std::string link; RE2::PartialMatch(links, next, &link)) return resolved(page.url, link);
  if (!page.content || !starts_as_json(*page.content)) return "";
  const std::string text = text_of_page(*page.content);
  const PageMarks marks(trim(text));
  if (!marks.address.empty()) return resolved(page.url, marks.address);
  if (marks.more.empty()) return "";
  return std::unexpected(unreadable_pages(marks.more + " gives no address of the next one"));
}

std::optional<Error> join_pages(Downloader& downloader, const Downloader::Order& order,
                                Downloader::Download& first) {
  DownloadCopy joined(order.name, downloader.limits());
  std::set<std::string> seen{first.url};
  std::string header;  // of CSV, which each page repeats
  Downloader::Download later;
  for (const Downloader::Download* page = &first;; page = &later) {
    std::string text = page->content ? text_of_page(*page->content) : "";
    if (text.contains('\0') || (page->content && page->content->size() > page_bytes_max))
      return unreadable_pages("only pages of text of up to 64 MB can be joined");
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    const bool is_json = trim(text).starts_with('{') || trim(text).starts_with('[');
    joined.append(std::string_view(text).substr(text.starts_with(header) ? header.size() : 0));
    if (page == &first && !is_json) header = text.substr(0, text.find('\n') + 1);

    const auto next = next_page_of(*page);
    if (!next && page == &first) return next.error();
    // The last page of some still says how many there are.
    if (next.value_or("").empty() || trim(text) == "[]") break;
    if (!seen.insert(*next).second) return unreadable_pages("they lead in a circle");
    if (std::ssize(seen) > pages_max)
      return unreadable_pages(fmt::format("they are more than the limit of {}", grouped(pages_max)));
    later = downloader.get({.url = *next, .name = order.name, .first_url = order.url});
    if (later.answer.status != 200 && later.answer.status != 204)
      throw Error(
          ErrorKind::unavailable,
          fmt::format("the server refuses its page {} with status {}", seen.size(), later.answer.status),
          {order.name}, "run again");
  }
  first.content = std::move(joined.file);
  return std::nullopt;
}

}  // namespace elek
