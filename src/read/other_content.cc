#include "read/other_content.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/unicode.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

struct Signature {
  std::string_view start;
  std::string_view what;
  std::string_view format;  // of elek's, or else
  std::string_view remedy;
};

using namespace std::string_view_literals;
constexpr auto signatures = std::to_array<Signature>({
    {"PAR1", "Parquet", "parquet"},
    {"Obj\1", "Avro", "avro"},
    {"PK\3\4", "a workbook, or another zip archive", "xlsx"},
    {"\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password", "", "save it as plain xlsx or CSV"},
    {"\xff\xfe\0\0"sv, "UTF-32 text", "", "set the source's encoding to utf-32"},
    {"\0\0\xfe\xff"sv, "UTF-32 text", "", "set the source's encoding to utf-32"},
    {"\xff\xfe", "UTF-16 text", "", "set the source's encoding to utf-16"},
    {"\xfe\xff", "UTF-16 text", "", "set the source's encoding to utf-16"},
    {"\x1f\x8b", "compressed twice", "", "unpack it once"},
    {"\x04\x22\x4d\x18", "compressed with LZ4", "", "use gzip, zstd, bzip2 or xz"},
    {"7z\xbc\xaf", "a 7z archive", "", "unpack it"},
    {"Rar!\x1a", "a RAR archive", "", "unpack it"},
    {"%PDF-", "a PDF document", "", "have the table sent as CSV"},
    {"SQLite format 3", "a SQLite database", "", "export the table as CSV"},
    {"ARROW1", "an Arrow file", "", "have it written as Parquet"},
    {"ORC\x0a", "an ORC file", "", "have it written as Parquet"},
    {"version https://git-lfs", "a pointer of Git LFS", "", "fetch the file itself"},
});

Signature identify(std::string_view start) {
  for (const Signature& known : signatures)
    if (start.starts_with(known.start)) return known;
  if (is_tar_archive(start)) return {"", "a tar archive", "", "unpack it"};
  if (start.size() > 3 && start[0] != 0 && start[1] == 0 && start[3] == 0)
    return {"", "UTF-16 text", "", "set the source's encoding to utf-16le"};
  if (start.size() > 3 && start[0] == 0 && start[1] != 0 && start[2] == 0)
    return {"", "UTF-16 text", "", "set the source's encoding to utf-16be"};
  start = trim(start.substr(0, 1000));
  if (is_a_web_page(start) || to_lower(start.substr(0, 6)) == "<table")
    return {"", "a web page", "", "it may be an error page, so fetch the file again"};
  if (start.starts_with("<?xml")) return {"", "XML", "xml"};
  const std::string_view inner = trim(start.substr(start.starts_with('[') ? 1 : 0));
  if (inner.starts_with('{') && trim(inner.substr(1)).starts_with('"')) return {"", "JSON", "json"};
  if (start.contains('\0') || start.starts_with('{') || start.starts_with('[')) return {};
  return start.substr(0, start.find_first_of("\r\n")).find_first_of(",;\t|") != std::string_view::npos
             ? Signature{"", "CSV", "csv"}
             : Signature{};
}

bool has_single_bytes(const std::string& encoding) {
  const std::string name = to_lower(encoding);
  return name.contains("125") || name.contains("8859") || name.starts_with("latin") ||
         name.starts_with("mac");
}

}  // namespace

bool seems_of_fixed_width(std::string_view start) {
  std::vector<std::string_view> lines = split(start, '\n');
  if (start.size() > 60 * kibibyte) lines.pop_back();  // it may be cut
  std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
  if (lines.size() < 2 || start.contains('\0') || std::string_view("<{[").contains(trim(lines[0])[0]))
    return false;
  static const RE2 decimal_comma(R"(\d,\d)", RE2::Latin1);
  const auto is_delimited = [](std::string_view line) {
    std::string text(line);
    RE2::GlobalReplace(&text, decimal_comma, "0");
    return text.find_first_of(",;\t|") != std::string::npos;
  };
  const auto padded =
      std::ranges::count_if(lines, [](std::string_view line) { return trim(line).contains("  "); });
  return 2 * padded >= std::ssize(lines) &&
         2 * std::ranges::count_if(lines, is_delimited) < std::ssize(lines);
}

bool is_a_web_page(std::string_view start) {
  const std::string tag = to_lower(trim(start).substr(0, 14));
  return tag == "<!doctype html" || tag.starts_with("<html");
}

bool is_tar_archive(std::string_view start) {
  return start.size() > 262 && start.substr(257, 5) == "ustar" && start.substr(0, 257).contains('\0');
}

void refuse_other_content(std::string_view start, std::string_view taken_for, const ReadRequest& request) {
  const Signature found = identify(start);
  if (found.what.empty()) return;
  const bool is_binary = !found.format.empty() && !found.start.empty();
  if (is_binary && is_compressed(request.file))
    throw Error(ErrorKind::input, fmt::format("the file is {}, compressed as a whole", found.what), {},
                "unpack it");
  if (found.format == taken_for) return;
  throw Error(
      ErrorKind::input,
      fmt::format("the file is {}, and was taken for {}", found.what,
                  found.what.ends_with("text") && means_utf8(request.options.encoding) ? "UTF-8" : taken_for),
      {},
      found.format.empty() ? std::string(found.remedy)
                           : fmt::format("set the source's format to {}, or mend its name", found.format));
}

std::string start_of(const ReadRequest& request) {
  std::string start(64 * kibibyte, '\0');
  start.resize(open_stream(request.file, "", request.resources)->read(start));
  return start;
}

bool would_garble(std::string_view start, const std::string& encoding) {
  start = start.substr(0, start.find_last_of("\r\n>"));  // its last character may be cut
  // Text with one byte for each accent is all but never valid UTF-8 too.
  return has_single_bytes(encoding) && !is_ascii(start) && is_utf8(start);
}

void refuse_needless_encoding(const ReadRequest& request) {
  const std::string encoding = to_lower(request.options.encoding);
  if (means_utf8(encoding)) return;
  const std::string start = start_of(request);
  if (has_single_bytes(encoding) && (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")))
    refuse_other_content(start, encoding, request);
  if (start.starts_with(byte_order_mark) || would_garble(start, encoding))
    throw Error(ErrorKind::input,
                fmt::format("the file is UTF-8, and {} would garble it", request.options.encoding), {},
                "remove the source's encoding");
}

}  // namespace elek
