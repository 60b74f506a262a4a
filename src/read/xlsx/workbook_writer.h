#pragma once

#include <deque>
#include <filesystem>
#include <span>
#include <string>

#include "base/io/file.h"

namespace elek {

// A workbook in which every cell is text, so that no spreadsheet computes or restyles any.
class WorkbookWriter {
 public:
  struct Cell {
    std::string text;  // UTF-8
    std::string note;  // a cell that has one is marked in red
  };

  // The name is changed as far as a spreadsheet demands.
  void add_sheet(const std::string& name, std::span<const std::string> header);
  // Throws a usage Error past the most rows that a sheet can have.
  void add_row(std::span<const Cell> row);
  void finish(const std::filesystem::path& path, bool is_private);

 private:
  // XML that grows in a temporary file.
  struct Part {
    void append(std::string_view text);
    File take();

    File file = File::temporary();
    std::string pending;
  };
  struct Sheet {
    std::string name;
    std::size_t rows = 0;
    std::size_t notes = 0;
    Part cells;
    Part comments;
    Part shapes;  // in which a spreadsheet shows the comments
  };

  void add_cells(std::span<const Cell> row, int style);

  std::deque<Sheet> sheets_;
};

// What such a cell keeps of a text, at least: it is cut at a limit, and a spreadsheet respells its line ends.
std::string as_in_a_cell(std::string_view text);

}  // namespace elek
