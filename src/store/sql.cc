#include "store/sql.h"

#include <fmt/format.h>

#include <charconv>

#include "base/text.h"

namespace elek {

std::optional<std::int64_t> SqlValue::maybe_integer() const {
  if (const auto* integer = std::get_if<std::int64_t>(&value_)) return *integer;
  return number().transform([](double real) { return static_cast<std::int64_t>(real); });
}

std::optional<double> SqlValue::number() const {
  if (const auto* integer = std::get_if<std::int64_t>(&value_)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value_)) return *real;
  const std::string_view written = bytes();
  double real = 0;
  if (written.empty() || std::from_chars(written.begin(), written.end(), real).ptr != written.end())
    return std::nullopt;
  return real;
}

std::string_view SqlValue::bytes() const {
  if (const auto* blob = std::get_if<Blob>(&value_)) return blob->bytes;
  const auto* text = std::get_if<std::string_view>(&value_);
  return text != nullptr ? *text : std::string_view();
}

std::string SqlValue::text() const {
  if (const auto* integer = std::get_if<std::int64_t>(&value_)) return fmt::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value_)) return fmt::to_string(*real);
  return std::string(bytes());
}

std::string quote_name(std::string_view name) {
  return '"' + replace_all(std::string(name), "\"", "\"\"") + '"';
}

std::string quote_text(std::string_view text) {
  return '\'' + replace_all(std::string(text), "'", "''") + '\'';
}

std::string placeholders(std::size_t count) {
  std::string list;
  for (std::size_t index = 0; index < count; ++index) list += index == 0 ? "?" : ", ?";
  return list;
}

std::string fill_placeholders(std::string_view sql, const std::function<std::string(std::size_t)>& spelling) {
  std::string filled;
  std::size_t index = 0;
  char quote = 0;
  for (const char c : sql) {
    if (quote == 0 && c == '?') {
      filled += spelling(index++);
      continue;
    }
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = quote == 0 ? c : '\0';
    filled += c;
  }
  return filled;
}

std::string quote_names(std::span<const Column> columns) {
  std::string names;
  for (const Column& column : columns) names += (names.empty() ? "" : ", ") + quote_name(column.name);
  return names;
}

}  // namespace elek
