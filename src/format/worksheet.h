#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "format/workbook.h"
#include "schema/chunk.h"

namespace elek {

// The rows of a sheet that have any value, as the person who saved it saw them: a number formatted
// as a date is a date, and a formula is its last result.
class Worksheet final : private XmlHandler {
 public:
  struct Cell {
    std::size_t column;  // from 0
    CellForm form;
    std::string text;                 // JSON, unless the form is `string`
    std::size_t shared = not_shared;  // in place of the text, until the row is handed out
  };
  struct Row {
    std::int64_t number = 0;
    std::vector<Cell> cells;
  };
  static constexpr std::size_t not_shared = ~std::size_t{0};

  explicit Worksheet(const Workbook& book) : book_(book), xml_(book.archive(), book.sheet_path(), *this) {}

  // False after the last.
  bool next(Row& row);

 private:
  void open(std::string_view name, Attributes attributes) override;
  void close(std::string_view name) override;
  void text(std::string_view piece) override;
  void add_cell();

  const Workbook& book_;
  XmlStream xml_;
  std::deque<Row> ready_;

  Row row_;
  std::size_t row_bytes_ = 0;
  std::size_t next_column_ = 0;
  std::string type_;
  CellStyle style_;
  std::string value_;
  bool in_value_ = false;
  bool has_formula_ = false;
  RichText inline_text_;
};

}  // namespace elek
