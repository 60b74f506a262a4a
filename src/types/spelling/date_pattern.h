#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "types/spelling/written_moment.h"

namespace elek {

enum class DateOrder : std::uint8_t { undeclared, day_first, month_first };

// A contract's date `format`: a pattern of the JDK's DateTimeFormatter, read as its authors mean it.
// A bare T is a literal, YYYY is the year, DD beside a month is its day, and Z takes any offset.
class DatePattern {
 public:
  // The error says what cannot be read.
  static std::expected<DatePattern, std::string> compile(std::string_view pattern);

  [[nodiscard]] std::optional<WrittenMoment> match(std::string_view text) const;
  [[nodiscard]] bool has_date() const { return has('y'); }
  [[nodiscard]] bool has_time() const { return has('H') || has('h'); }
  // Whether the pattern puts day or month first, in a date that ends with its year.
  [[nodiscard]] DateOrder order() const;
  // Whether it spells dates as ISO 8601 does, so that it needs no matching of its own.
  [[nodiscard]] bool is_iso() const { return iso_; }
  [[nodiscard]] const std::string& spelling() const { return spelling_; }

 private:
  struct Token {
    char letter;  // 0 for a literal; '[' and ']' enclose an optional part
    std::size_t count;
    std::string literal;
  };

  [[nodiscard]] std::size_t position(char letter) const;
  [[nodiscard]] bool has(char letter) const { return position(letter) < tokens_.size(); }
  [[nodiscard]] std::optional<std::string> fault() const;
  static bool match_token(const Token& token, MomentScanner& text, WrittenMoment& moment);

  std::string spelling_;
  std::vector<Token> tokens_;
  bool iso_ = false;
};

}  // namespace elek
