#include "read/xlsx/worksheet.h"

#include <fmt/format.h>

#include <charconv>
#include <ranges>

#include <utility>
#include "base/resources.h"
#include "base/text.h"
#include "read/text_cutter.h"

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

// "B2:C5" as its first and last column, each with those rows.
std::pair<CellRun, CellRun> range_in(std::string_view reference) {
  const auto row_in = [](std::string_view cell) {
    return number_in<std::int64_t>(cell.substr(std::min(cell.find_first_of("0123456789"), cell.size())), 0);
  };
  const std::string_view first = reference.substr(0, reference.find(':'));
  const std::string_view last = reference.substr(reference.find(':') + 1);
  return {{column_in(first), row_in(first), row_in(last)}, {column_in(last), row_in(first), row_in(last)}};
}

}  // namespace

std::vector<CellRun> find_merged_cells(const Workbook& book) {
  class Handler final : public XmlHandler {
   public:
    void open(std::string_view name, Attributes attributes) override {
      if (name != "mergeCell") return;
      if (runs.size() == 2'000'000)
        throw Error(ErrorKind::input, "the sheet has more than the limit of 2,000,000 merged cells", {},
                    "save it as CSV");
      if (const CellRun run = range_in(attributes["ref"]).first; run.last_row > run.first_row)
        runs.push_back(run);
    }
    std::vector<CellRun> runs;
  } handler;
  if (book.archive().mentions(book.sheet_path(), "mergeCell "))
    XmlStream(book.archive(), book.sheet_path(), handler).run();
  std::ranges::sort(handler.runs, {}, &CellRun::first_row);
  return std::move(handler.runs);
}

void Worksheet::fill_merged(Row& row) {
  std::erase_if(spanning_, [&](const auto& entry) { return entry.second.first < row.number; });
  for (const auto& [column, span] : spanning_) {
    std::erase_if(row.cells, [&](const Cell& cell) { return cell.column == column; });
    row.cells.insert(std::ranges::lower_bound(row.cells, column, {}, &Cell::column), {column, span.second});
    has_filled_merged_cells = true;
  }
  for (; !merged_.empty() && merged_[0].first_row <= row.number; merged_ = merged_.subspan(1))
    if (const auto top = std::ranges::find(row.cells, merged_[0].column, &Cell::column);
        top != row.cells.end() && merged_[0].first_row == row.number)
      spanning_[top->column] = {merged_[0].last_row, top->value};
}

bool Worksheet::next(Row& row) {
  for (;;) {
    while (ready_.empty() && xml_.step()) {
    }
    if (ready_.empty()) return false;
    row = std::move(ready_.front());
    ready_.pop_front();
    std::size_t bytes = 0;
    for (Cell& cell : row.cells) {
      if (cell.shared != not_shared) cell.value.text = book_.shared_string(cell.shared);
      bytes += cell.value.text.size();
      if (bytes > record_bytes_max) throw record_too_long(row.number);
    }
    std::erase_if(row.cells, [](const Cell& cell) { return cell.value.text.empty(); });
    if (std::ranges::all_of(row.cells, [](const Cell& cell) { return trim(cell.value.text).empty(); }))
      continue;
    fill_merged(row);
    for (const auto& span : std::views::values(spanning_)) bytes += span.second.text.size();
    if (bytes > 2 * record_bytes_max) throw record_too_long(row.number);
    return true;
  }
}

void Worksheet::open(std::string_view name, Attributes attributes) {
  inline_text_.open(name);
  gathering_ = name == "v" ? &value_.emplace() : name == "f" ? &formula_.emplace() : nullptr;
  if (name == "f" && attributes["t"] == "array") {
    const auto [first, last] = range_in(attributes["ref"]);
    for (std::size_t column = first.column; column <= std::min(last.column, columns_max); ++column)
      array_ends_[column] = last.last_row;
  } else if (name == "row") {
    row_.number = std::max(std::int64_t{number_in<std::int32_t>(attributes["r"], 0)}, row_.number + 1);
    row_.is_hidden = attributes["hidden"] == "1" || attributes["hidden"] == "true";
    next_column_ = row_bytes_ = 0;
  } else if (name == "c") {
    if (!attributes["r"].empty()) next_column_ = column_in(attributes["r"]);
    type_ = attributes["t"];
    format_ = book_.style(number_in<std::size_t>(attributes["s"], 0));
    value_.reset();
    formula_.reset();
    if (const auto array = array_ends_.find(next_column_);
        array != array_ends_.end() && array->second >= row_.number)
      formula_.emplace();
  }
}

void Worksheet::text(std::string_view piece) {
  inline_text_.text(piece);
  if (gathering_ != nullptr && gathering_->append(piece).size() > record_bytes_max)
    throw record_too_long(row_.number);
}

void Worksheet::close(std::string_view name) {
  inline_text_.close(name);
  gathering_ = nullptr;
  if (name == "c") add_cell();
  if (name == "row" && !row_.cells.empty())
    ready_.push_back({row_.number, std::exchange(row_.cells, {}), row_.is_hidden});
}

// A program that writes formulas leaves their results to the spreadsheet. That is neither null nor 0.
bool Worksheet::lacks_its_result() const {
  if (!formula_ || type_ == "inlineStr") return false;
  if (!value_ || value_->empty()) return !value_ || type_ != "str" || book_.awaits_computing();
  return book_.awaits_computing() && (type_.empty() || type_ == "n") && number_in(*value_, 1.0) == 0;
}

void Worksheet::add_cell() {
  Cell cell{next_column_++};
  const std::string stored = value_.value_or("");
  if (lacks_its_result()) {
    cell.value = {CellForm::unreadable, '=' + formula_->substr(0, 200)};
  } else if (type_ == "inlineStr") {
    cell.value.text = inline_text_.take();
  } else if (stored.empty()) {
    return;
  } else if (type_ == "e") {
    cell.value = {CellForm::unreadable, (stored.starts_with('#') ? "" : "#") + stored.substr(0, 200)};
  } else if (type_ == "str" || type_ == "d") {
    cell.value.text = unescape_cell_text(stored);
  } else if (type_ == "s") {
    cell.shared = number_in(stored, not_shared - 1);
  } else if (type_ == "b") {
    cell.value = {CellForm::boolean, stored == "0" || stored == "false" ? "false" : "true"};
  } else {
    cell.value = shown_number(stored, format_, book_.calendar(), formula_.has_value());
  }
  if (cell.value.text.empty() && cell.shared == not_shared) return;
  if (cell.column >= columns_max || row_.cells.size() >= columns_max)
    throw Error(ErrorKind::input,
                fmt::format("the sheet has more than the limit of {} columns", grouped(columns_max)),
                {.line = row_.number}, "remove the columns that are not needed");
  row_bytes_ += cell.value.text.size();
  if (row_bytes_ > record_bytes_max) throw record_too_long(row_.number);
  row_.cells.push_back(std::move(cell));
}

}  // namespace elek
