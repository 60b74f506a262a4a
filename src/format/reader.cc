// The list of formats.
#include "format/reader.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "format/csv_reader.h"

namespace elek {
namespace {

struct Format {
  std::string_view name;  // also an ending
  std::unique_ptr<Reader> (*open)(const ReadRequest&);
};

constexpr std::array formats{Format{"csv", open_csv}, Format{"tsv", open_csv}};

std::string ending_of(std::string_view name) {
  std::string lowered = to_lower(name);
  for (const std::string_view compression : {".gz", ".gzip", ".zst", ".zstd"})
    if (lowered.ends_with(compression)) lowered.resize(lowered.size() - compression.size());
  return lowered.substr(lowered.rfind('.') + 1);
}

}  // namespace

std::unique_ptr<Reader> open_reader(const ReadRequest& request) {
  const std::string name = request.options.format.empty() ? ending_of(request.name) : request.options.format;
  const auto* format = std::ranges::find(formats, name, &Format::name);
  return (format != formats.end() ? format->open : open_csv)(request);
}

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  names.reserve(formats.size());
  for (const Format& format : formats) names.push_back(format.name);
  return names;
}

Error empty_file() { return {ErrorKind::input, "the file is empty", {}, "have it sent again"}; }

}  // namespace elek
