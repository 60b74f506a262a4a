#pragma once

#include "store/dialect.h"

namespace elek {

// What stores with real types and schemas have in common.
class TypedDialect : public Dialect {
 public:
  using Dialect::Dialect;
  // The first dot ends a schema's name.
  [[nodiscard]] std::string table(std::string_view name) const override;
  [[nodiscard]] std::string literal(Value value, Type type) const override;
  [[nodiscard]] std::string time_in_utc(const std::string& sql) const override {
    return as("nullif(" + sql + ", '') || '+00'", {Kind::timestamp});
  }
  [[nodiscard]] std::string operation(const Expr& node, std::span<const std::string> args) const override;
  [[nodiscard]] bool holds(const TableShape::Column& declared, const Column& column) const override;
  [[nodiscard]] std::string foreign_values(const Column& column) const override;

  // The store's own cast.
  [[nodiscard]] std::string as(const std::string& sql, Type type) const;

 protected:
  static constexpr Type integer{Kind::integer};
  static constexpr Type real{Kind::real};
  static constexpr Type text{Kind::text};

  // Whether all of a text fits a regular expression.
  [[nodiscard]] virtual std::string matches(const std::string& sql, const std::string& pattern) const = 0;
  // A time or timestamp as text, with six places after the seconds.
  [[nodiscard]] virtual std::string moment_text(const std::string& sql, Kind kind) const = 0;
  // The first 15 digits of a floating-point number, rounded to `scale` places.
  [[nodiscard]] virtual std::string leading_digits(const std::string& sql, int scale) const = 0;
  [[nodiscard]] virtual std::string seconds(const std::string& count) const = 0;

 private:
  [[nodiscard]] std::string cast(const std::string& sql, Type from, Type to) const;
  [[nodiscard]] std::string shift(const Expr& node, std::span<const std::string> args) const;
};

}  // namespace elek
