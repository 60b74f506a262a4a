#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/time/calendar.h"
#include "base/time/zone.h"

namespace elek {

// A value in a pipeline or contract, or a flag, which knows where it was written. Each accessor
// throws a usage Error that points there if the value is not what was asked for.
class Setting {
 public:
  enum class Shape : std::uint8_t { null, scalar, list, map };

  Setting(Shape shape, Place place, std::string text = {})
      : shape_(shape), place_(std::move(place)), name_place_(place_), text_(std::move(text)) {}

  // Adds an item to a list, or an entry to a map.
  void add(Setting child) { children_.push_back(std::move(child)); }
  void add(std::string name, Place name_place, Setting child);
  // Takes in another of the same shape: maps merge, lists grow, and single values are replaced.
  void overlay(const Setting& patch);
  // Gains the entries that it lacks from another map, at any depth.
  void underlay(const Setting& defaults);
  // Gives a map this entry, in place of any that it has.
  void set(const std::string& key, Setting value);
  void erase(std::string_view key);

  // Replaces ${NAME} and ${NAME:-default} in all text by the environment's value; $${ is a plain ${.
  // A variable that is not set is an error once its text is asked for.
  void expand_variables(std::span<const std::string_view> except = {});

  // After that, gives each value whose variable is not set a text by the keys that lead to it, such as
  // "notify.url".
  void stand_in_for_variables(const std::function<std::string(const std::string& path)>& text_for,
                              const std::string& path = "");

  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] const Place& place() const { return place_; }
  // Where a byte of its text stands, if the text is in the file just as it is; else where it starts.
  [[nodiscard]] Place place_at(std::size_t offset) const;
  void set_text_place(std::int64_t line, std::int64_t column) { text_start_ = {line, column}; }
  // Without quotes, it may be a number or a truth value.
  void set_unquoted() { is_unquoted_ = true; }
  // The key under which a map holds this.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Place& name_place() const { return name_place_; }
  // The text as written. Messages use it, since a variable may hold a secret.
  [[nodiscard]] const std::string& spelling() const { return written_ ? *written_ : text_; }

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] double number() const;
  // "10%" as 0.1.
  [[nodiscard]] double share() const;
  [[nodiscard]] Micros duration() const;
  [[nodiscard]] Zone zone() const;
  template <typename T>
  [[nodiscard]] T choice(std::initializer_list<std::pair<std::string_view, T>> options) const {
    std::vector<std::string_view> names;
    for (const auto& option : options) names.push_back(option.first);
    return options.begin()[index_in(names)].second;
  }
  [[nodiscard]] std::size_t index_in(std::span<const std::string_view> names) const;

  // All of it on one line, as it is written, so that it has nothing from a variable.
  [[nodiscard]] std::string outline() const;
  // For another program. What a variable gives to a key that names a secret is always text.
  [[nodiscard]] std::string json() const;

  // A lone scalar counts as a list of one.
  [[nodiscard]] std::span<const Setting> items() const;
  [[nodiscard]] std::vector<std::string> texts() const;

  [[nodiscard]] std::span<const Setting> entries() const;
  // Null if the key is absent or has no value.
  [[nodiscard]] const Setting* find(std::string_view key) const;
  [[nodiscard]] const Setting& at(std::string_view key) const;
  // Refuses any other key, and suggests the nearest.
  void allow_only(std::span<const std::string_view> keys) const;
  void allow_only(std::initializer_list<std::string_view> keys) const { allow_only(std::span(keys)); }

  [[noreturn]] void fail(const std::string& message, std::string hint = {}) const;
  [[noreturn]] void fail_at_name(const std::string& message, std::string hint = {}) const;
  // `"window" must be WANTED`.
  [[noreturn]] void expected(std::string_view wanted, std::string hint = {}) const;

 private:
  Shape shape_;
  Place place_;
  std::string name_;
  Place name_place_;
  std::optional<std::pair<std::int64_t, std::int64_t>> text_start_;
  std::string text_;
  std::optional<std::string> written_;
  std::string unset_variable_;
  bool is_unquoted_ = false;
  std::vector<Setting> children_;
};

// Reads YAML (and so JSON). `name` is what messages call the file.
Setting parse_yaml(const std::string& text, const std::string& name);
Setting read_yaml(const std::filesystem::path& path);

}  // namespace elek
