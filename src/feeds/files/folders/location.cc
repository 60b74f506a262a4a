#include "feeds/files/folders/location.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/net/url.h"
#include "base/text.h"
#include "feeds/files/folders/archive_folder.h"
#include "feeds/files/folders/opening_folder.h"
#include "feeds/files/folders/pgp/keyring.h"
#include "feeds/files/folders/remote/sftp_folder.h"
#include "feeds/files/folders/remote/web_address.h"
#include "feeds/files/folders/remote/web_folder.h"
#include "read/bytes/expansion.h"
#include "read/bytes/pgp_message.h"

namespace elek {
namespace {

Location::Kind kind_at(const std::string& address) {
  using enum Location::Kind;
  const std::string start = to_lower(address.substr(0, 8));
  if (start.starts_with("https://") || start.starts_with("http://")) return web;
  return start.starts_with("sftp://") ? sftp : address.starts_with("s3://") ? s3 : disk;
}

void refuse_unless(bool applies, const Setting& source, std::string_view keys, std::string_view what) {
  for (const std::string_view key : split(keys, ' '))
    if (const Setting* found = source.find(key); found != nullptr && !applies)
      found->fail_at_name(fmt::format("{} is only for {}", key, what), "remove it");
}

std::vector<std::string> read_headers(const Setting& headers) {
  static const RE2 token(R"([\w!#$%&'*+.^`|~-]+)");
  std::vector<std::string> lines;
  for (const Setting& header : headers.entries()) {
    const std::string_view value = trim(header.text());
    if (!RE2::FullMatch(header.name(), token)) header.fail_at_name("this is no name of a header");
    if (value.find_first_of("\r\n") != std::string_view::npos)
      header.fail("the header has a line break in it");
    if (value.empty()) header.fail("the header is empty");
    lines.push_back(fmt::format("{}: {}", header.name(), value));
  }
  return lines;
}

DownloadLimits read_limits(const Setting& source) {
  DownloadLimits limits;
  if (const Setting* timeout = source.find("timeout")) limits.silence = std::max(timeout->duration(), second);
  if (const Setting* size = source.find("max_size")) {
    const std::optional<std::size_t> bytes = parse_size(size->text(), mebibyte);
    if (!bytes) size->expected("a size such as 500MB or 20GB");
    limits.unannounced_bytes = limits.expanded_bytes = *bytes;
  }
  return limits;
}

void read_web(Location& location, const Url& url, const Setting& files, const Setting& source) {
  location.url = web_address(url);
  location.shown = location.pattern = public_web_address(url, files.spelling());
  const std::string plain = replace_all(location.url, "{date}", "");
  if (url.path.contains('*') || plain.contains('{') || url.host.contains('{'))
    files.fail("a web server lists no files, so the only wildcard is {date}",
               "name one address, or one with {date} and since");
  if (const Setting* headers = source.find("headers")) location.headers = read_headers(*headers);
  if (plain == location.url) return;
  const Setting* since = source.find("since");
  if (since == nullptr)
    files.fail("an address with {date} needs since",
               "give the first date as the address spells it, as in since: 2026-07-01");
  const auto first = parse_file_date(since->text());
  if (!first) since->expected("a date such as 2026-07-01, 20260701, 2026-07 or 2026-07-01T09");
  if ((now() - first->start) / (first->end - first->start) > web_dates_max)
    since->fail(fmt::format("that makes more than {} addresses", grouped(web_dates_max)), "start later");
  location.since = since->text();
}

void read_sftp(Location& location, const Url& url, const Setting& files, const Setting& source) {
  location.shown = location.pattern =
      fmt::format("sftp://{}{}{}{}", url.host, url.path, url.query.empty() ? "" : "?", url.query);
  if (url.user.empty()) files.fail("the address names no user", "write sftp://user@host/folder/*.csv");
  const std::filesystem::path own = path_from({}, "~/");
  const auto path_at = [&](std::string_view key) -> std::string {
    const Setting* given = source.find(key);
    return given != nullptr ? path_from(location.base, given->text()) : "";
  };
  RemoteLogin& login = location.login;
  login.known_hosts = path_at("known_hosts");
  if (login.known_hosts.empty()) login.known_hosts = own / ".ssh/known_hosts";
  login.key_file = path_at("ssh_key");
  for (const char* usual : {".ssh/id_ed25519", ".ssh/id_ecdsa", ".ssh/id_rsa"})
    if (std::error_code ignored; login.key_file.empty() && exists(own / usual, ignored))
      login.key_file = own / usual;
  if (const Setting* passphrase = source.find("ssh_passphrase")) login.passphrase = passphrase->text();
}

File decrypted_if_need_be(Keyring* keys, File file) {
  return keys != nullptr && is_pgp_message(file) ? keys->open(std::move(file)) : std::move(file);
}

std::string read_pattern(const Setting& given, std::string_view wanted) {
  if (const auto compiled = FilePattern::compile(given.text()); !compiled)
    given.expected(wanted, compiled.error());
  return given.text();
}

}  // namespace

std::filesystem::path path_from(const std::filesystem::path& base, const std::string& written) {
  if (!written.starts_with("~/")) return base / written;
  const char* home = std::getenv("HOME");
  return std::filesystem::path(home != nullptr ? home : "") / written.substr(2);
}

Location::Location(const Setting& files, const Setting& source, std::filesystem::path base)
    : kind(kind_at(files.text())),
      pattern(files.text()),
      shown(without_passwords(files.spelling())),
      base(std::move(base)) {
  if (const Setting* pages = source.find("pages"))
    reads_all_pages = pages->index_in(std::array<std::string_view, 2>{"all", "first"}) == 0;
  const bool is_remote = kind == Kind::web || kind == Kind::sftp;
  refuse_unless(kind == Kind::web, source, "headers pages next_page", "an address that starts with https://");
  refuse_unless(kind == Kind::web && pattern.contains("{date}"), source, "since",
                "an https:// address with {date} in it");
  refuse_unless(kind == Kind::sftp, source, "ssh_key ssh_passphrase known_hosts",
                "an address that starts with sftp://");
  refuse_unless(is_remote, source, "password timeout", "an address that starts with https:// or sftp://");
  limits = read_limits(source);
  if (is_remote) {
    const std::optional<Url> url = Url::parse(pattern);
    if (!url || url->host.empty())
      files.fail("this is no valid address",
                 "if its password has @, /, ? or # in it, give that as the source's password instead");
    const Setting* password = source.find("password");
    login = {percent_decoded(url->user),
             password != nullptr ? password->text() : percent_decoded(url->password)};
    (kind == Kind::web ? read_web : read_sftp)(*this, *url, files, source);
  }
  if (kind != Kind::web)
    if (const auto compiled = FilePattern::compile(pattern); !compiled) {
      if (files.name().empty()) files.fail(compiled.error());
      files.expected("a pattern of file names", compiled.error());
    }
  if (const Setting* given = source.find("members"))
    members = read_pattern(*given, "a pattern of file names");
  if (const Setting* sheet = source.find("sheet"); sheet != nullptr && is_a_sheet_pattern(sheet->text())) {
    sheets = read_pattern(*sheet, "the name of a sheet, or a pattern of such");
    const Setting* format = source.find("format");
    refuse_unless(format == nullptr || format->text() == "xlsx", source, "sheet", "workbooks");
    refuse_unless(false, source, "manifest",
                  "a whole file, and this sheet makes a batch of each that matches");
  }
  keyring = Keyring::read(source, this->base);
  refuse_unless(reads_all_pages && !keyring && members.empty() && sheets.empty(), source, "next_page",
                "plain JSON of which all pages are read");
  if (const Setting* next = source.find("next_page")) {
    next_page = next->text();
    if (next_page.empty()) next->expected("a path in the answer, such as links.next");
  }
}

// A zip archive may be encrypted as a whole, or have members that are.
std::unique_ptr<Folder> Location::open(const std::string& manifest_ending) const {
  auto folder =
      open_through(open_as_sent("", ""), [keys = keyring, allowed = limits.expanded_bytes](File file) {
        if (allowed != 0) file.expansion_allowed = std::max(allowed, Expansion(file).allowed());
        return decrypted_if_need_be(keys.get(), std::move(file));
      });
  folder = open_archives_in(std::move(folder), zip_archives(members, manifest_ending));
  // No file gets past this without the keyring's checks.
  if (keyring)
    folder = open_through(std::move(folder), [keys = keyring](File file) {
      return file.as_sent ? std::move(file) : keys->open(std::move(file));
    });
  return sheets.empty() ? std::move(folder) : open_archives_in(std::move(folder), workbooks(sheets));
}

std::unique_ptr<Folder> Location::open_around(const std::string& before, const std::string& after) const {
  auto folder = open_as_sent(before, after);
  if (!folder) return folder;
  return open_through(std::move(folder), [keys = keyring](File file) {
    return decrypted_if_need_be(keys.get(), std::move(file));
  });
}

std::unique_ptr<Folder> Location::open_as_sent(const std::string& before, const std::string& after) const {
  if ((kind == Kind::web || kind == Kind::sftp) && !before.empty()) return nullptr;
  if (kind == Kind::web) return open_web_folder(*this, after);
  const std::string glob = before + pattern + after;
  auto compiled = FilePattern::compile(glob);
  if (!compiled) return nullptr;
  if (kind == Kind::sftp) return open_sftp_folder(std::move(*compiled), *this);
  if (glob.starts_with("s3://")) return open_s3_folder(std::move(*compiled));
  return open_local_folder(std::move(*compiled), base);
}

std::pair<std::string, std::string> Location::public_name() const {
  const std::size_t scheme_end = shown.find("://");
  if (scheme_end == std::string::npos) return {"file", absolute(base / shown).lexically_normal()};
  const std::size_t host_end = std::min(shown.find('/', scheme_end + 3), shown.size());
  return {shown.substr(0, host_end), shown.substr(std::min(host_end + 1, shown.size()))};
}

}  // namespace elek
