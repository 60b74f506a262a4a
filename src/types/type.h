#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <optional>
#include <span>
#include <vector>
#include "types/secrecy.h"
#include "types/value.h"

namespace elek {

enum class Kind : std::uint8_t { boolean, integer, real, decimal, text, date, time, timestamp, json };

constexpr int decimal_digits_max = 38;

struct Type {
  Kind kind = Kind::text;
  int precision = 0;  // of a decimal: its digits, and those of them after the point
  int scale = 0;

  [[nodiscard]] Storage storage() const {
    if (kind == Kind::text || kind == Kind::json) return Storage::text;
    return kind == Kind::real ? Storage::real : Storage::exact;
  }
  [[nodiscard]] bool is_numeric() const {
    return kind == Kind::integer || kind == Kind::real || kind == Kind::decimal;
  }
  [[nodiscard]] bool is_temporal() const {
    return kind == Kind::date || kind == Kind::time || kind == Kind::timestamp;
  }
  // "integer", "decimal(12,2)". The ledger stores these names.
  [[nodiscard]] std::string name() const;

  static std::optional<Type> named(std::string_view name);
  bool operator==(const Type&) const = default;
};

struct Column {
  std::string name;
  Type type;
  Secrecy secrecy = Secrecy::none;
  bool untyped = false;  // from a query, which gave it nothing but nulls

  [[nodiscard]] bool is_secret() const { return secrecy != Secrecy::none; }
};

bool has_secrets(std::span<const Column> columns);

std::vector<Type> types_of(std::span<const Column> columns);

inline constexpr auto powers_of_ten = [] {
  std::array<Int128, decimal_digits_max + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr Int128 power_of_ten(int exponent) { return powers_of_ten[static_cast<std::size_t>(exponent)]; }

// The one spelling of a value that is not null: 12.50, true, 2026-07-01 09:30:00.
std::string to_text(Value value, Type type);
// The same as JSON. A timestamp is written 2026-07-01T09:30:00Z.
void append_json(std::string& out, Value value, Type type);
// A row as one JSON object.
void append_json(std::string& out, std::span<const Value> row, std::span<const Column> columns);

// A value for a message: in quotes, "null", or masked.
std::string shown(Value value, const Column& column);
// The nearest double to a numeric value.
double to_double(Value value, Type type);

}  // namespace elek
