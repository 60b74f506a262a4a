#include "format/reader.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "format/formats.h"
#include "format/text_cutter.h"

namespace elek {
namespace {

// For standard input, and names whose ending says nothing.
std::string_view format_by_content(const ReadRequest& request) {
  std::array<char, 256> bytes{};
  std::string_view start(bytes.data(), request.file.read(0, bytes));
  if (start.starts_with("Obj\1")) return "avro";
  if (start.starts_with("PAR1")) return "parquet";
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xd0\xcf\x11\xe0")) return "xlsx";
  TextCutter text(open_stream(request.file, request.options.encoding), bytes.size(), 1);
  start = trim(text.peek(bytes.size()));
  // A CSV header may well start with [, but not with [{ or [].
  if (start.starts_with('[')) start = trim(start.substr(1));
  return start.starts_with('{') || start.starts_with(']') ? "json" : "csv";
}

std::string ending_of(std::string_view name) {
  std::string lowered = to_lower(name);
  for (const std::string_view compression : {".gz", ".gzip", ".zst", ".zstd"})
    if (lowered.ends_with(compression)) lowered.resize(lowered.size() - compression.size());
  return lowered.substr(lowered.rfind('.') + 1);
}

}  // namespace

std::unique_ptr<Reader> open_reader(const ReadRequest& request) {
  if (request.options.stand_in)
    if (auto reader = request.options.stand_in(request)) return reader;
  const std::string name = request.options.format.empty() ? ending_of(request.name) : request.options.format;
  const auto* format = std::ranges::find(formats, name, &Format::name);
  if (format == formats.end()) format = std::ranges::find(formats, format_by_content(request), &Format::name);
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
