// The parts of an xlsx file that its sheets refer to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/io/spill_buffer.h"
#include "read/xlsx/number_format.h"
#include "read/xlsx/zipped_xml.h"

namespace elek {

// Gathers the text of a shared or inline string, which may come in runs.
class RichText {
 public:
  void open(std::string_view name);
  void close(std::string_view name);
  void text(std::string_view piece);
  std::string take();

 private:
  std::string text_;
  bool in_text_ = false;
  bool in_phonetics_ = false;
};

// Undoes the _x000D_ with which a workbook writes some characters.
std::string unescape_cell_text(std::string text);

class Workbook {
 public:
  // `sheet` is a name; if empty, the first sheet that is not hidden.
  Workbook(const File& file, const std::string& sheet, std::size_t memory);

  [[nodiscard]] const ZipArchive& archive() const { return archive_; }
  [[nodiscard]] const std::string& sheet_path() const { return sheet_path_; }
  struct Sheet {
    std::string name;
    std::string path;
    bool is_hidden;
  };
  [[nodiscard]] const std::vector<Sheet>& sheets() const { return sheets_; }
  // Visible sheets that were passed over, though none was named.
  [[nodiscard]] const std::vector<Sheet>& other_sheets() const { return other_sheets_; }
  [[nodiscard]] Calendar calendar() const { return calendar_; }
  // The program that wrote it asks a spreadsheet to compute its formulas, and has put 0 for their results.
  [[nodiscard]] bool awaits_computing() const { return awaits_computing_; }
  [[nodiscard]] NumberFormat style(std::size_t index) const {
    return index < styles_.size() ? styles_[index] : NumberFormat{};
  }
  [[nodiscard]] std::string shared_string(std::size_t index) const;

 private:
  void read_shared_strings(const std::string& path);

  ZipArchive archive_;
  std::string sheet_path_;
  std::vector<Sheet> sheets_;
  std::vector<Sheet> other_sheets_;
  Calendar calendar_ = Calendar::from_1900;
  bool awaits_computing_ = false;
  std::vector<NumberFormat> styles_;
  SpillBuffer strings_;
  SpillBuffer string_extents_;
  std::size_t string_count_ = 0;
};

}  // namespace elek
