#include "feeds/tap/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <spanstream>

#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::tap {
namespace {

constexpr std::size_t catalog_bytes_max = 256 * mebibyte;

std::vector<std::string> texts_in(const Json& value) {
  std::vector<std::string> texts;
  for (const Json& item : value)
    if (item.is_string()) texts.push_back(item);
  return texts;
}

bool is_of_whole_stream(const Json& item) { return item.is_object() && member(item, "breadcrumb").empty(); }

Json& metadata_of(Json& entry) {
  Json& items = entry["metadata"];
  if (!items.is_array()) items = Json::array();
  auto found = std::ranges::find_if(items, is_of_whole_stream);
  if (found == items.end()) found = items.insert(found, Json{{"breadcrumb", Json::array()}});
  if (!(*found)["metadata"].is_object()) (*found)["metadata"] = Json::object();
  return (*found)["metadata"];
}

// All of its output, or nothing if it starts to send messages instead.
std::optional<std::string> output_of(Process& process) {
  static const RE2 message(R"re((?i)^\s*\{.*"type"\s*:\s*"(schema|record|state)")re");
  std::string text;
  bool sends_messages = false;
  process.line_bytes_max = catalog_bytes_max;
  const auto take = [&](std::string_view line) {
    sends_messages = sends_messages || (!line.contains("\"streams\"") && RE2::PartialMatch(line, message));
    (text += line) += '\n';
  };
  while (process.read(take, second))
    if (sends_messages || text.size() > catalog_bytes_max) return std::nullopt;
  return text;
}

}  // namespace

const Json& member(const Json& object, const char* key) {
  static const Json none;
  const auto found = object.find(key);
  return found != object.end() ? *found : none;
}

Stream describe_stream(const Json& entry) {
  Stream stream{.key = texts_in(member(entry, "key_properties"))};
  if (const Json& properties = member(member(entry, "schema"), "properties"); properties.is_object())
    for (const auto& property : properties.items())
      if (!property.key().starts_with("_sdc_")) stream.columns.push_back(property.key());
  std::vector<const Json*> bookmarks{&member(entry, "bookmark_properties"),
                                     &member(entry, "replication_key")};
  for (const Json& item : member(entry, "metadata")) {
    if (!is_of_whole_stream(item)) continue;
    const Json& metadata = member(item, "metadata");
    if (stream.key.empty()) stream.key = texts_in(member(metadata, "table-key-properties"));
    bookmarks.push_back(&member(metadata, "replication-key"));
  }
  for (const Json* bookmark : bookmarks)
    if (const auto names = texts_in(*bookmark); !names.empty()) stream.bookmark = names[0];
  return stream;
}

Catalog::Catalog(Json document) : document_(std::move(document)) { select_nothing(); }

void Catalog::select_nothing() {
  for (Json& entry : document_["streams"]) metadata_of(entry)["selected"] = false;
}

std::vector<std::string> Catalog::names() const {
  const Json& streams = document_["streams"];
  std::vector<std::string> all;
  for (const Json& entry : streams) {
    const Json& name = member(entry, "stream");
    const auto has_it = [&](const Json& other) { return member(other, "stream") == name; };
    const bool is_clear = name.is_string() && std::ranges::count_if(streams, has_it) == 1;
    std::ranges::move(texts_in(is_clear ? name : member(entry, "tap_stream_id")), std::back_inserter(all));
  }
  return all;
}

std::size_t Catalog::index_of(const std::string& name, const Place& place) const {
  const Json& streams = document_["streams"];
  for (const char* key : {"tap_stream_id", "stream"}) {
    const auto has_it = [&](const Json& entry) { return member(entry, key) == name; };
    if (std::ranges::count_if(streams, has_it) == 1)
      return static_cast<std::size_t>(std::ranges::find_if(streams, has_it) - streams.begin());
  }
  const std::vector<std::string> all = names();
  throw Error(
      ErrorKind::usage, "the tap has no stream " + in_quotes(name), place,
      printable(fmt::format("it has {}{}", fmt::join(std::span(all).first(std::min(all.size(), 30UZ)), ", "),
                            all.size() > 30 ? " and more" : "")));
}

const Json& Catalog::entry_of(const std::string& name, const Place& place) const {
  return document_["streams"][index_of(name, place)];
}

void Catalog::select(const std::string& name, const std::string& metadata, const Place& place,
                     const std::function<bool(std::string_view)>& is_wanted) {
  Json& entry = document_["streams"][index_of(name, place)];
  const bool has_another_table = metadata_of(entry)["selected"] == true;
  const Json given = Json::parse(metadata);
  metadata_of(entry).update(given);
  metadata_of(entry)["selected"] = true;
  // Some taps look for these beside the metadata.
  for (const char* key : {"replication-method", "replication-key"})
    if (given.contains(key)) entry[replace_all(key, "-", "_")] = given[key];
  const Stream stream = describe_stream(entry);
  for (Json& item : entry["metadata"]) {
    if (is_of_whole_stream(item) || !member(item, "metadata").is_object()) continue;
    Json& of_field = item["metadata"];
    if (member(of_field, "inclusion") == "unsupported") continue;
    const std::vector<std::string> path = texts_in(item["breadcrumb"]);
    const std::string field = path.size() > 1 ? path[1] : "";
    of_field["selected"] = is_wanted(field) || field.starts_with("_sdc_") || field == stream.bookmark ||
                           std::ranges::contains(stream.key, field) ||
                           (path.size() == 2 && member(of_field, "inclusion") == "automatic") ||
                           (has_another_table && member(of_field, "selected") == true);
  }
}

std::string Catalog::text() const { return document_.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::optional<Catalog> discover(const Program& program) {
  static const RE2 unknown_flag("(?i)(unrecognized|unknown|no such|unexpected).*--discover");
  Process process(program, {{"--discover", ""}});
  const std::optional<std::string> output = output_of(process);
  if (!output) return std::nullopt;
  if (const auto failure = process.failure()) {
    if (RE2::PartialMatch(process.last_errors(), unknown_flag)) return std::nullopt;
    throw Error(*failure);
  }
  if (is_nested_too_deeply(*output))
    throw Error(ErrorKind::usage,
                fmt::format("the tap's catalog is nested more than {} deep", document_nesting_max),
                {program.name()}, "run the tap with --discover to see it");
  // A tap may print other lines around it.
  for (std::size_t at = 0; at < output->size(); at = output->find('\n', at) + 1) {
    if ((*output)[at] != '{') continue;
    try {
      Json document;
      std::ispanstream(std::span<const char>(*output).subspan(at)) >> document;
      const Json& streams = member(document, "streams");
      if (streams.is_array() && std::ranges::all_of(streams, &Json::is_object))
        return Catalog(std::move(document));
    } catch (const Json::exception&) {
      continue;
    }
  }
  return std::nullopt;
}

bool wants_properties(const Program& program) {
  Process process(program, {{"--help", ""}});
  return output_of(process).value_or("").contains("--properties");
}

}  // namespace elek::tap
