#include "api/flags.h"

#include <map>

#include "base/text.h"
#include "pipeline/input.h"

namespace elek::api {
namespace {

using Values = std::map<std::string, std::vector<std::string>>;

Setting to_list(const std::vector<std::string>& values, const Place& place) {
  Setting list(Setting::Shape::list, place);
  for (const std::string& value : values) list.add({Setting::Shape::scalar, place, value});
  return list;
}

Setting to_aliases(const std::vector<std::string>& pairs, const Place& place) {
  Values aliases;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos)
      Setting(Setting::Shape::scalar, place, pair).expected("like amount=Betrag");
    aliases[pair.substr(0, equals)].push_back(pair.substr(equals + 1));
  }
  Setting map(Setting::Shape::map, place);
  for (const auto& [column, names] : aliases) map.add(column, place, to_list(names, place));
  return map;
}

}  // namespace

Setting settings_from_flags(std::span<const std::pair<std::string, std::string>> flags) {
  Values values;
  for (const auto& [key, value] : flags) values[key].push_back(value);
  Setting map(Setting::Shape::map, {});
  for (const auto& [key, given] : values) {
    const Place flag{"--" + replace_all(key, "_", "-")};
    if (key == "columns") {
      map.add(key, flag, to_aliases(given, flag));
    } else {
      map.add(key, flag,
              given.size() == 1 ? Setting(Setting::Shape::scalar, flag, given[0]) : to_list(given, flag));
    }
  }
  std::vector<std::string_view> keys{"key", "ignore"};
  keys.insert(keys.end(), input_keys().begin(), input_keys().end());
  map.allow_only(keys);
  return map;
}

}  // namespace elek::api
