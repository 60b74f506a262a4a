#include "read/reader.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "read/arrow_module.h"
#include "read/bytes/pgp_message.h"
#include "read/formats.h"
#include "read/other_content.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

// For standard input, and names whose ending says nothing.
std::string_view format_by_content(const ReadRequest& request) {
  std::array<char, 256> bytes{};
  std::string_view start(bytes.data(), request.file.read(0, bytes));
  for (const Format& format : formats)
    if (!format.magic.empty() && start.starts_with(format.magic)) return format.name;
  TextCutter text(open_stream(request.file, request.options.encoding, request.resources), bytes.size(), 1);
  start = trim(text.peek(bytes.size()));
  // A CSV header may be <TICKER>,<DATE>.
  static const RE2 xml(R"(^<(\?xml|!--|[\w:.-]+(\s+[\w:.-]+\s*=|>\s*<)))", RE2::Latin1);
  if (RE2::PartialMatch(start, xml) && !is_a_web_page(start)) return "xml";
  // A CSV header may well start with [, but not with [{ or [].
  if (start.starts_with('[')) start = trim(start.substr(1));
  return start.starts_with('{') || start.starts_with(']') ? "json" : "csv";
}

}  // namespace

std::string ending_of(std::string_view name) {
  if (name.contains("://") && name.rfind('/') < name.rfind('?')) name = name.substr(0, name.rfind('?'));
  std::string lowered = to_lower(without_pgp_ending(name));
  for (const std::string_view compression : {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"})
    if (lowered.ends_with(compression)) lowered.resize(lowered.size() - compression.size());
  return lowered.substr(lowered.rfind('.') + 1);
}

std::string_view format_of(const ReadRequest& request) {
  const std::string name = request.file.part                ? "xlsx"
                           : request.options.format.empty() ? ending_of(request.name)
                                                            : request.options.format;
  const auto* format = std::ranges::find(formats, name, &Format::name);
  return format != formats.end() ? format->name : format_by_content(request);
}

std::unique_ptr<Reader> open_parquet(const ReadRequest& request) {
  return module<ArrowModule>().open_parquet(request);
}

std::unique_ptr<Reader> open_reader(const ReadRequest& request) {
  if (request.options.stand_in)
    if (auto reader = request.options.stand_in(request)) return reader;
  refuse_pgp_message(request.file);
  const auto* format = std::ranges::find(formats, format_of(request), &Format::name);
  if (format->magic.empty()) {
    refuse_needless_encoding(request);
  } else if (std::string start(512, '\0');
             request.file.read(0, start) != 0 && !start.starts_with(format->magic)) {
    start.resize(open_stream(request.file, "", request.resources)->read(start));
    refuse_other_content(start, format->name, request);
  }
  return format->open(request);
}

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  names.reserve(formats.size());
  for (const Format& format : formats) names.push_back(format.name);
  return names;
}

Error empty_file() { return {ErrorKind::input, "the file is empty", {}, "have it sent again"}; }

}  // namespace elek
