#include "read/xml/xml_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/unicode.h"
#include "read/other_content.h"

namespace elek {
namespace {

constexpr std::size_t xml_block_bytes = 16 * kibibyte;

Error unreadable_xml(std::string_view what, std::int64_t line) {
  return {ErrorKind::input,
          fmt::format("the XML cannot be read: {}", what),
          {.line = line},
          what.contains("encoding")
              ? "if it is not in the encoding that it declares, set the source's; else have it mended"
              : "have it mended, and sent again"};
}

std::string encoding_of(const ReadRequest& request) {
  using namespace std::string_view_literals;
  if (!request.options.encoding.empty()) return request.options.encoding;
  const std::string start = start_of(request);
  for (const auto& [mark, encoding] : {std::pair("\xff\xfe\0\0"sv, "utf-32le"),
                                       {"\0\0\xfe\xff"sv, "utf-32be"},
                                       {"\xff\xfe"sv, "utf-16le"},
                                       {"\xfe\xff"sv, "utf-16be"},
                                       {"<\0\0\0"sv, "utf-32le"},
                                       {"\0\0\0<"sv, "utf-32be"},
                                       {"<\0"sv, "utf-16le"},
                                       {"\0<"sv, "utf-16be"}})
    if (start.starts_with(mark)) return encoding;
  // After the mark of UTF-8, it does not match.
  static const RE2 declaration(R"(^\s*<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]+))", RE2::Latin1);
  std::string declared;
  RE2::PartialMatch(start, declaration, &declared);
  // A program that builds the text in memory declares UTF-16, whatever it then writes.
  if (to_lower(declared).starts_with("utf")) return "";
  if (!is_known_encoding(declared))
    throw Error(ErrorKind::input, "the XML declares the unknown encoding " + in_quotes(declared), {},
                "set the source's encoding");
  if (would_garble(start, declared))
    throw Error(ErrorKind::input, fmt::format("the XML declares {}, but is UTF-8", declared), {},
                "set the source's encoding to utf-8");
  return declared;
}

}  // namespace

XmlFile::XmlFile(const ReadRequest& request, XmlHandler& handler)
    : text_(open_stream(request.file, encoding_of(request), request.resources), xml_block_bytes, 1),
      parser_(handler, {.complain = unreadable_xml, .encoding = "UTF-8", .allows_document_type = true}) {
  // Nothing may stand before the declaration, but templates often put a blank line there.
  const std::string_view start = text_.peek(xml_block_bytes);
  const std::size_t blanks = std::min(start.find_first_not_of(" \t\r\n"), start.size());
  if (blanks == start.size() && blanks < xml_block_bytes) throw empty_file();
  if (!start.substr(blanks).starts_with('<') || is_a_web_page(start))
    refuse_other_content(start, "xml", request);
  text_.skip(blanks);
  lines_skipped_ = text_.line() - 1;
}

bool XmlFile::step() {
  if (is_at_end_) return false;
  const std::string_view block = text_.peek(xml_block_bytes).substr(0, xml_block_bytes);
  is_at_end_ = block.empty();
  parser_.parse(block);
  text_.skip(block.size());
  return !is_at_end_;
}

}  // namespace elek
