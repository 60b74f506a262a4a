#include "format/worksheet.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include <utility>
#include "base/calendar.h"
#include "base/resources.h"
#include "base/text.h"
#include "format/text_cutter.h"

namespace elek {
namespace {

template <typename T>
T number_in(std::string_view text, T otherwise) {
  T number{};
  return !text.empty() && std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number
                                                                                              : otherwise;
}

// "AB12" is 27.
std::size_t column_in(std::string_view reference) {
  std::size_t column = 0;
  for (const char letter : reference.substr(0, 3))
    if (is_letter(letter)) column = (column * 26) + static_cast<std::size_t>(to_lower(letter) - 'a' + 1);
  return column - 1;
}

// A serial number counts days, to about a millisecond.
std::optional<std::string> moment_text(double serial, CellStyle style, bool from_1904) {
  if (serial < 0 || serial > 2'957'000 || (!style.date && serial >= 1)) return std::nullopt;
  // Excel takes 1900 for a leap year, so its days before March are one off.
  const std::int64_t epoch = from_1904 ? -24'107 : serial < 60 ? -25'568 : -25'569;
  const Micros moment = (epoch * day) + (std::llround(serial * 86'400'000) * 1000);
  const std::string text = timestamp_text(moment);
  if (!style.date) return text.substr(11);
  return moment % day == 0 && !style.time ? text.substr(0, 10) : text;
}

Worksheet::Cell number_cell(const std::string& text, CellStyle style, bool from_1904, bool computed) {
  const double number = number_in(text, std::nan(""));
  if (!std::isfinite(number)) return {.form = CellForm::string, .text = text};
  if (style.date || style.time)
    if (auto moment = moment_text(number, style, from_1904))
      return {.form = CellForm::string, .text = std::move(*moment)};
  const bool whole = text.find_first_not_of("0123456789") == std::string::npos;
  if (whole && text.size() < style.padded_digits)
    return {.form = CellForm::string, .text = fmt::format("{:0>{}}", text, style.padded_digits)};
  if (whole && !text.starts_with('0')) return {.form = CellForm::number, .text = text};
  // Workbooks write 17 digits. A spreadsheet keeps 15 of a formula's result, and the rest is noise.
  return {.form = CellForm::number,
          .text = computed ? fmt::format("{:.15g}", number) : fmt::to_string(number)};
}

}  // namespace

bool Worksheet::next(Row& row) {
  for (;;) {
    while (ready_.empty() && xml_.step()) {
    }
    if (ready_.empty()) return false;
    row = std::move(ready_.front());
    ready_.pop_front();
    std::size_t bytes = 0;
    for (Cell& cell : row.cells) {
      if (cell.shared != not_shared) cell.text = book_.shared_string(cell.shared);
      bytes += cell.text.size();
      if (bytes > record_bytes_max) throw record_too_long(row.number);
    }
    std::erase_if(row.cells, [](const Cell& cell) { return cell.text.empty(); });
    if (std::ranges::any_of(row.cells, [](const Cell& cell) { return !trim(cell.text).empty(); }))
      return true;
  }
}

void Worksheet::open(std::string_view name, Attributes attributes) {
  inline_text_.open(name);
  in_value_ = name == "v";
  has_formula_ |= name == "f";
  if (name == "row") {
    row_.number = std::max(std::int64_t{number_in<std::int32_t>(attributes["r"], 0)}, row_.number + 1);
    next_column_ = row_bytes_ = 0;
  } else if (name == "c") {
    if (!attributes["r"].empty()) next_column_ = column_in(attributes["r"]);
    type_ = attributes["t"];
    style_ = book_.style(number_in<std::size_t>(attributes["s"], 0));
    value_.clear();
    has_formula_ = false;
  }
}

void Worksheet::text(std::string_view piece) {
  inline_text_.text(piece);
  if (in_value_) value_ += piece;
  if (value_.size() > record_bytes_max) throw record_too_long(row_.number);
}

void Worksheet::close(std::string_view name) {
  inline_text_.close(name);
  in_value_ = false;
  if (name == "c") add_cell();
  if (name == "row" && !row_.cells.empty()) ready_.push_back({row_.number, std::exchange(row_.cells, {})});
}

void Worksheet::add_cell() {
  Cell cell{.form = CellForm::string};
  if (type_ == "inlineStr") {
    cell.text = inline_text_.take();
  } else if (type_ == "str" || type_ == "e" || type_ == "d") {
    cell.text = unescape_cell_text(value_);
  } else if (value_.empty()) {
    // A program that writes formulas leaves their results to the spreadsheet. This is no null.
    if (has_formula_)
      cell = {.form = CellForm::nested,
              .text = R"(["a formula without a result: open the workbook and save it"])"};
  } else if (type_ == "s") {
    cell.shared = number_in(value_, not_shared - 1);
  } else if (type_ == "b") {
    cell = {.form = CellForm::boolean, .text = value_ == "0" || value_ == "false" ? "false" : "true"};
  } else {
    cell = number_cell(value_, style_, book_.counts_from_1904(), has_formula_);
  }
  cell.column = next_column_++;
  if (cell.text.empty() && cell.shared == not_shared) return;
  if (cell.column >= columns_max || row_.cells.size() >= columns_max)
    throw Error(ErrorKind::input,
                fmt::format("the sheet has more than the limit of {} columns", grouped(columns_max)),
                {.line = row_.number});
  row_bytes_ += cell.text.size();
  if (row_bytes_ > record_bytes_max) throw record_too_long(row_.number);
  row_.cells.push_back(std::move(cell));
}

}  // namespace elek
