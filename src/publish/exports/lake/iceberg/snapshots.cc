#include "publish/exports/lake/iceberg/snapshots.h"

#include <fmt/format.h>

#include <charconv>

#include "base/text.h"
#include "base/unicode.h"

namespace elek::lake::iceberg {
namespace {

std::string name_prefix(const Json& metadata) {
  return fmt::format("elek-{}-", metadata.at("table-uuid").get<std::string>().substr(0, 8));
}

}  // namespace

const Json* find_snapshot(const Json& metadata, const Json& id) {
  if (!metadata.contains("snapshots")) return nullptr;
  const Json& all = metadata["snapshots"];
  const auto found =
      std::ranges::find_if(all, [&](const Json& each) { return each.at("snapshot-id") == id; });
  return found != all.end() ? &*found : nullptr;
}

const Json* current_snapshot(const Json& metadata) {
  return find_snapshot(metadata, metadata.value("current-snapshot-id", Json()));
}

bool is_marked(const Json& snapshot) { return snapshot.value("summary", Json()).contains(mark_key); }

void refuse_foreign_rows(const std::string& table, std::string_view how, const Json* last_own) {
  throw Error(
      ErrorKind::usage, fmt::format("someone else has written rows to the Iceberg table {} ({})", table, how),
      {},
      fmt::format("{}drop the table with its files, and elek exports it anew; or use another namespace",
                  last_own != nullptr
                      ? fmt::format("roll it back to snapshot {}; or ", last_own->at("snapshot-id").dump())
                      : ""));
}

Mark current_mark(const Json& metadata, const std::string& table) {
  const Json* current = current_snapshot(metadata);
  if (current == nullptr) return {};
  const Json* snapshot = current;
  std::string foreign;
  for (; snapshot != nullptr && !is_marked(*snapshot);
       snapshot = find_snapshot(metadata, snapshot->value("parent-snapshot-id", Json())))
    if (const std::string operation = snapshot->value("summary", Json::object()).value("operation", "change");
        operation != "replace")
      foreign =
          fmt::format("the {} in snapshot {}", printable(operation), snapshot->at("snapshot-id").dump());
  if (!foreign.empty()) refuse_foreign_rows(table, foreign, snapshot);
  const std::string text =
      (snapshot != nullptr ? snapshot->at("summary") : metadata.value("properties", Json::object()))
          .value(mark_key, "");
  if (text.empty()) refuse_foreign_rows(table, "no snapshot is elek's");
  Mark mark = Json::parse(text);
  if (snapshot != current) mark.last_compacted = mark.state.last_batch;
  return mark;
}

std::string FileName::stem(const Json& metadata) const {
  return fmt::format("{}{}-{}", name_prefix(metadata), sequence, snapshot);
}

std::optional<FileName> FileName::parse(std::string_view path, const Json& metadata) {
  path.remove_prefix(path.rfind('/') + 1);
  const std::string prefix = name_prefix(metadata);
  if (!path.starts_with(prefix)) return std::nullopt;
  const std::vector<std::string_view> parts = split(path.substr(prefix.size()), '-');
  FileName name;
  const std::array numbers{&name.sequence, &name.snapshot, &name.first, &name.last};
  const std::size_t count = path.ends_with(".parquet") ? 4 : 2;
  if (parts.size() != count + 1) return std::nullopt;
  for (std::size_t index = 0; index < count; ++index)
    if (std::from_chars(parts[index].begin(), parts[index].end(), *numbers[index]).ec != std::errc())
      return std::nullopt;
  return name;
}

}  // namespace elek::lake::iceberg
