#include "api/flags.h"

#include <map>

#include "base/security/secrets.h"
#include "base/text.h"
#include "feeds/files/folders/location.h"
#include "spec/input.h"

namespace elek::api {
namespace {

using Values = std::map<std::string, std::vector<std::string>>;

Setting to_list(const std::vector<std::string>& values, const Place& place) {
  Setting list(Setting::Shape::list, place);
  for (const std::string& value : values) list.add({Setting::Shape::scalar, place, value});
  return list;
}

Setting to_value(const std::vector<std::string>& values, const Place& place) {
  return values.size() == 1 ? Setting(Setting::Shape::scalar, place, values[0]) : to_list(values, place);
}

// As in kg=NA, but not =NA().
bool names_a_column(const std::string& text) { return text.contains('=') && !text.starts_with('='); }

Setting to_map(const std::vector<std::string>& pairs, const Place& place) {
  Values aliases;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos)
      throw Error(ErrorKind::usage, "it takes NAME=VALUE", place,
                  place.file == "--columns"     ? "such as amount=Betrag"
                  : place.file == "--positions" ? "such as id=1-6,name=7-26"
                                                : "");
    aliases[pair.substr(0, equals)].push_back(pair.substr(equals + 1));
  }
  Setting map(Setting::Shape::map, place);
  for (const auto& [column, names] : aliases) map.add(column, place, to_value(names, place));
  return map;
}

}  // namespace

Setting settings_from_flags(std::span<const std::pair<std::string, std::string>> flags) {
  Values values;
  for (const auto& [key, value] : flags) values[key].push_back(value);
  if (values.contains("positions")) values.try_emplace("format", 1, "fixed");
  Setting map(Setting::Shape::map, {});
  for (const auto& [key, given] : values) {
    const Place flag{"--" + replace_all(key, "_", "-")};
    const bool is_map = key == "columns" || key == "clean" || key == "derive" || key == "protect" ||
                        key == "headers" || key == "positions" ||
                        (key == "null_values" && std::ranges::any_of(given, names_a_column));
    Setting value = is_map ? to_map(given, flag) : to_value(given, flag);
    // So that a secret need not stand in the command.
    if (key == "protect" || key == "headers" || names_a_secret(key)) value.expand_variables();
    map.add(key, flag, std::move(value));
  }
  std::vector<std::string_view> keys{"key", "ignore", "derive", "protect"};
  keys.insert(keys.end(), input_keys().begin(), input_keys().end());
  std::ranges::copy(split(Location::keys, ' '), std::back_inserter(keys));
  map.allow_only(keys);
  return map;
}

}  // namespace elek::api
