#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>
#include "types/type.h"

namespace elek {

struct Blob {
  std::string_view bytes;
};

// A parameter of a statement, or a cell of its result. It only views its text.
class SqlValue {
 public:
  using Variant = std::variant<std::monostate, std::int64_t, double, std::string_view, Blob>;

  // These convert silently, so that parameters can be written as a plain list.
  SqlValue() = default;
  SqlValue(std::integral auto number) : value_(static_cast<std::int64_t>(number)) {}
  template <typename Id>
    requires std::is_enum_v<Id>
  SqlValue(Id id) : SqlValue(std::to_underlying(id)) {}
  SqlValue(double number) : value_(number) {}
  SqlValue(std::string_view text) : value_(text) {}
  SqlValue(const std::string& text) : value_(std::string_view(text)) {}
  SqlValue(const char* text) : value_(std::string_view(text)) {}
  SqlValue(Blob blob) : value_(blob) {}
  template <typename T>
  SqlValue(const std::optional<T>& maybe) : SqlValue(maybe ? SqlValue(*maybe) : SqlValue()) {}
  static SqlValue unless_empty(std::string_view text) { return text.empty() ? SqlValue() : SqlValue(text); }

  [[nodiscard]] const Variant& variant() const { return value_; }
  [[nodiscard]] bool is_null() const { return value_.index() == 0; }
  // Null is 0.
  [[nodiscard]] std::int64_t integer() const { return maybe_integer().value_or(0); }
  [[nodiscard]] std::optional<std::int64_t> maybe_integer() const;
  // Also of a text that spells one.
  [[nodiscard]] std::optional<double> number() const;
  // The bytes of a text or blob; else empty.
  [[nodiscard]] std::string_view bytes() const;
  // Any value, spelt out. Null is empty.
  [[nodiscard]] std::string text() const;

 private:
  Variant value_;
};

using SqlRow = std::span<const SqlValue>;

// Some columns of a row in one of elek's own tables. Their names, like that of the table, are literals.
struct LedgerCell {
  std::string_view column;
  SqlValue value;
};
using LedgerRow = std::vector<LedgerCell>;

// "name", whatever it holds.
std::string quote_name(std::string_view name);
// "a", "b"
std::string quote_names(std::span<const Column> columns);
// 'text', whatever it holds.
std::string quote_text(std::string_view text);
// "?, ?, ?"
std::string placeholders(std::size_t count);
// Puts `spelling(index)` in place of each ? outside of quotes.
std::string fill_placeholders(std::string_view sql, const std::function<std::string(std::size_t)>& spelling);

}  // namespace elek
