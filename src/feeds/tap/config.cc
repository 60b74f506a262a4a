#include "feeds/tap/config.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include <fmt/ranges.h>
#include "base/hash.h"
#include "base/io/output_file.h"
#include "base/json.h"
#include "base/net/url.h"
#include "base/unicode.h"

namespace elek::tap {
namespace {

void find_secrets(const nlohmann::json& value, bool is_secret, Secrets& secrets) {
  static const RE2 token(R"([\w+=.-]*([A-Za-z]{2}\d|\d[A-Za-z]{2})[\w+=.-]*)");
  if (value.is_structured())
    for (const auto& [key, child] : value.items())
      find_secrets(child, is_secret || names_a_secret(key), secrets);
  if (is_secret && value.is_number() && value.dump().size() > 3) secrets.add(value.dump());
  if (!value.is_string()) return;
  const auto& text = value.get_ref<const std::string&>();
  if (is_secret || (text.size() >= 16 && RE2::FullMatch(text, token))) secrets.add(text);
  if (const auto url = Url::parse(text)) secrets.add(percent_decoded(url->password));
}

// Whatever its key is called.
void find_variables(const Setting& setting, std::vector<std::string>& values) {
  constexpr std::size_t size_min = 4;
  if (setting.shape() == Setting::Shape::scalar) {
    if (setting.spelling() != setting.text() && setting.text().size() >= size_min)
      values.push_back(setting.text());
  } else if (setting.shape() != Setting::Shape::null) {
    for (const Setting& child : setting.shape() == Setting::Shape::map ? setting.entries() : setting.items())
      find_variables(child, values);
  }
}

void erase_unchanged(nlohmann::json& changed, const nlohmann::json& original) {
  for (const auto& [key, value] : original.items()) {
    if (!changed.contains(key)) continue;
    if (changed[key] == value) {
      changed.erase(key);
    } else if (changed[key].is_object() && value.is_object()) {
      erase_unchanged(changed[key], value);
    }
  }
}

std::string text_of_file(const std::filesystem::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

nlohmann::json parse_config(const std::string& text) {
  return is_nested_too_deeply(text) ? nlohmann::json() : nlohmann::json::parse(text, nullptr, false);
}

}  // namespace

Config::Config(const Setting& setting, const std::filesystem::path& folder,
               std::span<const std::string> command) {
  if (setting.shape() == Setting::Shape::map) {
    given_ = setting.json();
    find_variables(setting, variables_);
  } else {
    const std::filesystem::path path = std::filesystem::absolute(folder / setting.text());
    if (::access(path.c_str(), R_OK) != 0)
      setting.fail("the tap's config cannot be read: " + printable(setting.text()));
    given_ = text_of_file(path);
    if (is_regular_file(path) && ::access(path.c_str(), W_OK) == 0) file_ = path;
  }
  if (!parse_config(given_).is_object()) setting.fail("the tap's config is no JSON object");
  // A config that the user has changed, as for a new login, so starts afresh.
  renewed_ = folder / own_folder_name /
             fmt::format("renewed-{:012x}.json", hash_of(fmt::format("{} {}", command, given_)) >> 16U);
}

std::string Config::current() const {
  if (!file_.empty()) return text_of_file(file_);
  const nlohmann::json renewed = parse_config(text_of_file(renewed_));
  if (!renewed.is_object()) return given_;
  nlohmann::json config = parse_config(given_);
  config.merge_patch(renewed);
  return config.dump();
}

void Config::keep_renewed(const std::string& copy) const {
  nlohmann::json changed = parse_config(copy);
  if (!changed.is_object()) return;
  erase_unchanged(changed, parse_config(given_));
  if (changed.empty() && !exists(renewed_)) return;
  make_own_folder(renewed_.parent_path());
  OutputFile file(renewed_, true);
  file.write(changed.dump());
  file.finish();
}

void Config::add_secrets(const std::string& text, Secrets& secrets) const {
  for (const std::string& value : variables_) secrets.add(value);
  find_secrets(parse_config(text), false, secrets);
}

}  // namespace elek::tap
