#include "batch/loading/reading.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/text.h"
#include "ledger/json.h"

namespace elek {
namespace {

using Readings = std::map<std::string, std::string>;

// Without one of these, the rows that it is for are rejected.
constexpr auto only_admit =
    std::to_array<const char*>({"decimal_mark", "date_order", "encoding", "repeated_hour"});

Readings readings_of(const TableSettings& sender) {
  Readings all;
  const auto note = [&](const std::string& name, const std::string& text) {
    all[name] = fmt::format("{:x}", hash_of(text));
  };
  const Input& input = sender.input;
  for (const ComputedColumn& each : input.shaping.cleaned)
    note("clean." + to_lower(input.sent.fields[each.column].column.name), each.text);
  for (const ComputedColumn& each : input.shaping.derived)
    note("derive." + to_lower(input.sent.fields[each.column].column.name),
         each.reads_sender ? each.text + '\n' + sender.sender : each.text);
  if (!sender.entry) return all;
  const Setting& source = sender.entry->at("source");
  const bool has_times = std::ranges::any_of(
      input.sent.fields, [](const Field& field) { return field.column.type.kind == Kind::timestamp; });
  for (const Setting& key : source.entries())
    if (key.name() == "null_values" || (key.name() == "timezone" && has_times && key.spelling() != "UTC") ||
        std::ranges::contains(only_admit, key.name()))
      note(key.name(), key.outline());
  return all;
}

}  // namespace

std::string reading_of(const TableSettings& sender) { return json_text(readings_of(sender)); }

std::vector<std::string> changed_readings(const TableSettings& sender, const std::string& earlier,
                                          const std::function<bool(const std::string&)>& is_stored) {
  if (earlier.empty()) return {};
  const Readings now = readings_of(sender);
  Readings before = nlohmann::json::parse(earlier);
  const auto is_of_a_stored_column = [&](const std::string& name) {
    const std::string column = name.substr(name.find('.') + 1);
    return !name.contains('.') || (is_stored(column) && sender.input.sent.find(column));
  };
  std::vector<std::string> changed;
  for (const auto& [name, hash] : now) {
    const auto known = before.extract(name);
    if (known ? known.mapped() != hash
              : !std::ranges::contains(only_admit, name) && is_of_a_stored_column(name))
      changed.push_back(name);
  }
  for (const auto& [name, hash] : before)
    if (!std::ranges::contains(only_admit, name) && is_of_a_stored_column(name)) changed.push_back(name);
  return changed;
}

}  // namespace elek
