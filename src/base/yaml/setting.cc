#include "base/yaml/setting.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include <re2/re2.h>
#include "base/json.h"
#include "base/security/secrets.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

template <typename T>
std::optional<T> parse_whole(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [rest, fault] = std::from_chars(text.begin(), text.end(), value);
  if (fault != std::errc{} || rest != text.end()) return std::nullopt;
  return value;
}

}  // namespace

void Setting::add(std::string name, Place name_place, Setting child) {
  child.name_ = std::move(name);
  child.name_place_ = std::move(name_place);
  children_.push_back(std::move(child));
}

void Setting::overlay(const Setting& patch) {
  if (shape_ == Shape::scalar && patch.shape_ == Shape::list) children_ = {*this};
  shape_ = patch.shape_;
  text_ = patch.text_;
  for (const Setting& child : patch.children_) {
    const auto own =
        shape_ == Shape::map ? std::ranges::find(children_, child.name_, &Setting::name) : children_.end();
    if (own != children_.end()) {
      own->overlay(child);
    } else {
      children_.push_back(child);
    }
  }
}

void Setting::underlay(const Setting& defaults) {
  if (shape_ != Shape::map || defaults.shape_ != Shape::map) return;
  for (const Setting& entry : defaults.children_) {
    const auto own = std::ranges::find(children_, entry.name_, &Setting::name);
    own != children_.end() ? own->underlay(entry) : children_.push_back(entry);
  }
}

void Setting::set(const std::string& key, Setting value) {
  erase(key);
  shape_ = Shape::map;
  Place place = value.name_place_;
  add(key, std::move(place), std::move(value));
}

void Setting::erase(std::string_view key) {
  std::erase_if(children_, [&](const Setting& child) { return child.name_ == key; });
}

std::string Setting::outline() const {
  std::string out = name_ + ": " + spelling();
  for (const Setting& child : children_) out += '(' + child.outline() + ')';
  return out;
}

void Setting::expand_variables(std::span<const std::string_view> except) {
  for (Setting& child : children_) child.expand_variables(except);
  if (!text_.contains("${")) return;
  std::string_view rest = written_.emplace(std::exchange(text_, {}));
  for (std::size_t open = 0, close = 0; (open = rest.find("${")) != std::string_view::npos &&
                                        (close = rest.find('}', open)) != std::string_view::npos;
       rest.remove_prefix(close + 1)) {
    const std::string_view inside = rest.substr(open + 2, close - open - 2);
    const std::string name(inside.substr(0, inside.find(":-")));
    const bool has_default = name.size() < inside.size();
    const bool escaped = open > 0 && rest[open - 1] == '$';
    const char* value = std::getenv(name.c_str());
    text_ += rest.substr(0, escaped ? open - 1 : open);
    if (escaped || std::ranges::contains(except, name)) {
      text_ += rest.substr(open, close + 1 - open);
    } else if (value != nullptr && (*value != '\0' || !has_default)) {
      text_ += value;
    } else if (has_default) {
      text_ += inside.substr(name.size() + 2);
    } else {
      unset_variable_ = "${" + name + "}";
    }
  }
  text_ += rest;
}

void Setting::stand_in_for_variables(const std::function<std::string(const std::string&)>& text_for,
                                     const std::string& path) {
  for (Setting& child : children_) child.stand_in_for_variables(text_for, path + '.' + child.name_);
  if (!std::exchange(unset_variable_, {}).empty()) text_ = text_for(path);
}

const std::string& Setting::text() const {
  if (shape_ != Shape::scalar)
    expected("a single value", shape_ == Shape::map ? "put text that starts with { in quotes" : "");
  if (!unset_variable_.empty())
    fail(fmt::format("the environment variable {} is not set", printable(unset_variable_)),
         "set it; a value that is no secret may have a default, as in ${NAME:-default}");
  return text_;
}

std::string Setting::json() const {
  static const RE2 literal(R"((?i)true|false|-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?)");
  std::string out;
  if (shape_ == Shape::null) return "null";
  if (shape_ == Shape::scalar) {
    if (is_unquoted_ && !(written_ && names_a_secret(name_)) && RE2::FullMatch(text(), literal))
      return to_lower(text());
    append_json_string(out, text());
    return out;
  }
  for (const Setting& child : children_) {
    if (!out.empty()) out += ',';
    if (shape_ == Shape::map) append_json_string(out, child.name());
    out += (shape_ == Shape::map ? ":" : "") + child.json();
  }
  return shape_ == Shape::map ? '{' + out + '}' : '[' + out + ']';
}

bool Setting::flag() const {
  const std::string word = to_lower(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  expected("true or false");
}

std::int64_t Setting::count() const {
  const auto value = parse_whole<std::int64_t>(text());
  if (!value || *value < 0) expected("a whole number, 0 or more");
  return *value;
}

double Setting::number() const {
  const auto value = parse_whole<double>(text());
  if (!value || !std::isfinite(*value)) expected("a number");
  return *value;
}

double Setting::share() const {
  const std::string_view written = text();
  if (written == "0") return 0;
  const auto percent = written.ends_with('%')
                           ? parse_whole<double>(trim(written.substr(0, written.size() - 1)))
                           : std::nullopt;
  if (!percent || !std::isfinite(*percent) || *percent < 0) expected("a percentage such as 10%");
  return *percent / 100;
}

Micros Setting::duration() const {
  const auto value = parse_duration(text());
  if (!value) expected("a duration such as 30s, 15m, 12h or 2d");
  return *value;
}

Zone Setting::zone() const {
  auto zone = Zone::named(text());
  if (!zone) expected("a time zone such as UTC, Europe/Istanbul or +03:00");
  return std::move(*zone);
}

std::size_t Setting::index_in(std::span<const std::string_view> names) const {
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return equal_ignoring_case(name, text()); });
  if (found == names.end())
    fail(fmt::format("{} is not a known value{}", in_quotes(spelling()), name_.empty() ? "" : " of " + name_),
         suggest(text(), names));
  return static_cast<std::size_t>(found - names.begin());
}

std::span<const Setting> Setting::items() const {
  if (shape_ == Shape::scalar) return {this, 1};
  if (shape_ == Shape::map) expected("a list", "start each item with \"- \"");
  return children_;
}

std::vector<std::string> Setting::texts() const {
  std::vector<std::string> texts;
  for (const Setting& item : items()) texts.push_back(item.text());
  return texts;
}

std::span<const Setting> Setting::entries() const {
  if (shape_ != Shape::map && shape_ != Shape::null) expected("a set of \"key: value\" entries");
  return children_;
}

const Setting* Setting::find(std::string_view key) const {
  const auto all = entries();
  const auto found = std::ranges::find(all, key, &Setting::name);
  return found == all.end() || found->shape_ == Shape::null ? nullptr : &*found;
}

const Setting& Setting::at(std::string_view key) const {
  const Setting* found = find(key);
  if (found == nullptr)
    fail_at_name(name_.empty() ? fmt::format("\"{}\" is missing", key)
                               : fmt::format("{} needs \"{}\"", in_quotes(name_), key),
                 "add that key, or check its indentation");
  return *found;
}

void Setting::allow_only(std::span<const std::string_view> keys) const {
  for (const Setting& entry : entries())
    if (!std::ranges::contains(keys, entry.name_))
      entry.fail_at_name("unknown key " + in_quotes(entry.name_), suggest(entry.name_, keys));
}

void Setting::fail(const std::string& message, std::string hint) const {
  throw Error(ErrorKind::usage, message, place_, std::move(hint));
}

void Setting::fail_at_name(const std::string& message, std::string hint) const {
  throw Error(ErrorKind::usage, message, name_place_, std::move(hint));
}

void Setting::expected(std::string_view wanted, std::string hint) const {
  fail(fmt::format("{} must be {}{}", name_.empty() ? "this" : in_quotes(name_), wanted,
                   shape_ == Shape::scalar ? ", not " + in_quotes(spelling()) : ""),
       std::move(hint));
}

Place Setting::place_at(std::size_t offset) const {
  if (!text_start_ || spelling() != text_) return place_;
  const auto before = static_cast<std::int64_t>(character_count(std::string_view(text_).substr(0, offset)));
  return {place_.file, text_start_->first, text_start_->second + before};
}

}  // namespace elek
