#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "types/spelling/date_pattern.h"

namespace elek {

// The period that a file's name gives, on the wall clock.
struct FileDate {
  Micros start;
  Micros end;
};

// 2026-07, 2026-07-01, 20260701 or 2026-07-01T09.
std::optional<FileDate> parse_file_date(std::string_view text);

// How names spell their date: as `parse_file_date` reads it, or by the format in {date:dd.MM.yyyy}.
class NameDate {
 public:
  static std::expected<NameDate, std::string> of_format(std::string_view format);

  // It has no groups.
  [[nodiscard]] std::string regex() const;
  [[nodiscard]] std::optional<FileDate> parse(std::string_view text) const;
  [[nodiscard]] bool has_month_names() const { return format_ && format_->spelling().contains("MMM"); }

 private:
  std::optional<DatePattern> format_;
};

}  // namespace elek
