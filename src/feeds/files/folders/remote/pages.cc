#include "feeds/files/folders/remote/pages.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "base/net/url.h"
#include "base/security/secrets.h"
#include "base/text.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

constexpr std::int64_t pages_max = 10'000;
constexpr std::size_t page_bytes_max = 64 * mebibyte;

Error unreadable_pages(const std::string& why) {
  return {ErrorKind::input,
          "the answer comes in pages, and " + why,
          {},
          "if a member of its JSON has the address of the next page, name that as the source's next_page; "
          "else read "
          "it with a Singer tap such as tap-rest-api-msdk, or set pages: first if the first page is all that "
          "you want"};
}

std::string text_of_page(const File& page) {
  const std::string text = page.size() <= page_bytes_max ? page.text() : "";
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

bool has_the_host_of(const std::string& address, const std::string& other) {
  return equal_ignoring_case(Url::parse(address).value_or(Url{}).host,
                             Url::parse(other).value_or(Url{}).host);
}

// A server may leave the key out of the addresses that it gives.
std::string with_credentials(std::string address, const std::string& first) {
  const Url from = Url::parse(first).value_or(Url{});
  const Url to = Url::parse(address).value_or(Url{});
  if (to.scheme != from.scheme || !equal_ignoring_case(to.host, from.host)) return address;
  for (const std::string_view parameter : split(from.query, '&')) {
    const std::string name(parameter.substr(0, parameter.find('=')));
    if (names_a_secret(name) && !('&' + to.query).contains('&' + name + '='))
      (address += address.contains('?') ? '&' : '?') += parameter;
  }
  return address;
}

}  // namespace

PageMarks marks_of(const Downloader::Download& page, const std::string& next_page) {
  static const RE2 next(R"re((?i)<([^>]*)>[^,<]*;\s*rel\s*=\s*(?:"(?:[^"]*\s)?next[\s"]|next\b))re");
  PageMarks marks =
      page.starts_with('{') ? PageMarks::of(text_of_page(*page.content), next_page) : PageMarks();
  if (!next_page.empty() && page.content && page.content->size() != 0 &&
      (!page.starts_with('{') || page.content->size() > page_bytes_max))
    marks.more = "a page that is no JSON object";
  if (next_page.empty() || marks.address.empty())
    RE2::PartialMatch(page.answer.header("link"), next, &marks.address);
  if (!marks.address.empty()) marks.address = resolved(page.url, marks.address);
  return marks;
}

std::optional<Error> join_pages(Downloader& downloader, const Downloader::Order& order,
                                const std::string& next_page, Downloader::Download& first) {
  DownloadCopy joined(order.name, downloader.limits());
  std::set<std::string> seen{first.url};
  std::string header;  // of CSV, which each page repeats
  Downloader::Download later;
  for (const Downloader::Download* page = &first;; page = &later) {
    std::string text = page->content ? text_of_page(*page->content) : "";
    if (text.contains('\0') || (page->content && page->content->size() > page_bytes_max))
      return unreadable_pages("only pages of text of up to 64 MB can be joined");
    if (page != &first && trim(text).starts_with('<'))
      return unreadable_pages(fmt::format("page {} is XML or a web page, such as a login", seen.size()));
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    const std::string_view rows = std::string_view(text).substr(text.starts_with(header) ? header.size() : 0);
    joined.append(rows);
    if (page == &first && !trim(text).starts_with('{') && !trim(text).starts_with('['))
      header = text.substr(0, text.find('\n') + 1);

    const PageMarks marks = marks_of(*page, next_page);
    if (marks.address.empty() && !marks.more.empty() && (page == &first || !marks.may_be_on_last_page))
      return unreadable_pages(marks.more + " gives no address of the next one");
    if (marks.address.empty() || marks.is_empty || trim(rows).empty() || trim(rows) == "[]") break;
    if (!has_the_host_of(marks.address, order.url) && !has_the_host_of(marks.address, first.url))
      return unreadable_pages(
          fmt::format("page {} lies on another host, which elek does not follow", seen.size() + 1));
    if (!seen.insert(marks.address).second) return unreadable_pages("they lead in a circle");
    if (std::ssize(seen) > pages_max)
      return unreadable_pages(fmt::format("they are more than the limit of {}", grouped(pages_max)));
    later = downloader.get(
        {.url = with_credentials(marks.address, order.url), .name = order.name, .first_url = order.url});
    if (later.answer.status != 200 && later.answer.status != 204)
      return unreadable_pages(
          fmt::format("the server refuses page {} with status {}", seen.size(), later.answer.status));
  }
  first.content = std::move(joined.file);
  return std::nullopt;
}

}  // namespace elek
