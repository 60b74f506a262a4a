#include "read/xlsx/sheets.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "base/unicode.h"
#include "read/xlsx/worksheet.h"

namespace elek {
namespace {

constexpr std::size_t sheets_max = 1000;
constexpr std::size_t strings_memory = 4 * mebibyte;

}  // namespace

std::vector<ListedSheet> list_filled_sheets(const File& workbook) {
  const Workbook book(workbook, "", strings_memory);
  if (book.sheets().size() > sheets_max)
    throw Error(ErrorKind::input,
                fmt::format("the workbook has more than the limit of {} sheets", grouped(sheets_max)), {},
                "have it sent in parts");
  std::vector<ListedSheet> sheets;
  std::set<std::string> names;
  for (const Workbook::Sheet& sheet : book.sheets()) {
    if (sheet.name.empty() || sheet.name.contains('/') || !names.insert(fold(sheet.name)).second)
      throw Error(
          ErrorKind::input,
          fmt::format("the name of its sheet {} is empty, has a slash or comes twice", in_quotes(sheet.name)),
          {}, "rename the sheet");
    if (Worksheet::Row row; Worksheet(book, {}, sheet.path).next(row))
      sheets.push_back({sheet.name, sheet.is_hidden});
  }
  return sheets;
}

bool has_cell_under(const File& workbook, std::string_view heading,
                    const std::function<bool(std::string_view)>& test) {
  const Workbook book(workbook, "", strings_memory);
  const auto text_of = [](const Worksheet::Cell& cell) { return std::string_view(cell.value.text); };
  for (const Workbook::Sheet& sheet : book.sheets()) {
    Worksheet rows(book, {}, sheet.path);
    Worksheet::Row row;
    if (!rows.next(row) || !std::ranges::contains(row.cells, heading, text_of)) continue;
    while (rows.next(row))
      if (std::ranges::any_of(row.cells, test, text_of)) return true;
  }
  return false;
}

std::string digest_of_sheet(const File& workbook, const std::string& sheet) {
  const Workbook book(workbook, sheet, strings_memory);
  const std::vector<CellRun> merged = find_merged_cells(book);
  Worksheet rows(book, merged);
  Expansion cells(workbook, Expansion::times_allowed_for_cells);
  Worksheet::Row row;
  std::string text;
  std::string_view rest;
  return digest([&](std::span<char> out) {
    if (rest.empty() && rows.next(row)) {
      text = fmt::format("\n{}", row.number);
      for (const Worksheet::Cell& cell : row.cells)
        fmt::format_to(std::back_inserter(text), " {} {} {} {}", cell.column,
                       std::to_underlying(cell.value.form), cell.value.text.size(), cell.value.text);
      cells.add(text.size());
      rest = text;
    }
    const std::size_t count = rest.copy(out.data(), out.size());
    rest.remove_prefix(count);
    return count;
  });
}

}  // namespace elek
