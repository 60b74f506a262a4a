#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "read/xlsx/workbook.h"

namespace elek {

// Some rows of one column.
struct CellRun {
  std::size_t column;  // from 0
  std::int64_t first_row;
  std::int64_t last_row;
};

// The merged cells that span rows, from the top. A sheet lists them only after its rows.
std::vector<CellRun> find_merged_cells(const Workbook& book);

// The rows of a sheet that have any value, as the person who saved it saw them: a number formatted as a date
// is a date, a formula is its last result, and a merged cell is in each of its rows.
class Worksheet final : private XmlHandler {
 public:
  struct Cell {
    std::size_t column;
    ShownValue value;                 // a number or boolean is JSON
    std::size_t shared = not_shared;  // in place of the text, until the row is handed out
  };
  struct Row {
    std::int64_t number = 0;
    std::vector<Cell> cells;
    bool is_hidden = false;
  };
  static constexpr std::size_t not_shared = ~std::size_t{0};

  // `merged` must outlive it.
  Worksheet(const Workbook& book, std::span<const CellRun> merged)
      : Worksheet(book, merged, book.sheet_path()) {}
  Worksheet(const Workbook& book, std::span<const CellRun> merged, const std::string& path)
      : book_(book), merged_(merged), xml_(book.archive(), path, *this) {}

  // False after the last.
  bool next(Row& row);

  bool has_filled_merged_cells = false;

 private:
  void open(std::string_view name, Attributes attributes) override;
  void close(std::string_view name) override;
  void text(std::string_view piece) override;
  void add_cell();
  [[nodiscard]] bool lacks_its_result() const;
  void fill_merged(Row& row);

  const Workbook& book_;
  std::span<const CellRun> merged_;                                      // that are yet to start
  std::map<std::size_t, std::pair<std::int64_t, ShownValue>> spanning_;  // by column: its last row, and value
  XmlStream xml_;
  std::deque<Row> ready_;

  Row row_;
  std::size_t row_bytes_ = 0;
  std::size_t next_column_ = 0;
  std::string type_;
  NumberFormat format_;
  std::optional<std::string> value_;
  std::optional<std::string> formula_;
  std::string* gathering_ = nullptr;                // one of those two
  std::map<std::size_t, std::int64_t> array_ends_;  // by column: the last row that an array formula fills
  RichText inline_text_;
};

}  // namespace elek
