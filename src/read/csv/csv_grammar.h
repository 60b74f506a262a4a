// CSV by RFC 4180, one byte at a time. This is the definition: it reads headers and unusual
// records, and the vector scanner is tested against it.
//
// Beyond the RFC: any line end ends a record; a quote inside an unquoted field is plain text; spaces
// may follow a closing quote. A quoted field that is not closed properly makes its record malformed,
// and that record ends with the line on which the quote opened, so its neighbours are unharmed.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "read/text_cutter.h"

namespace elek {

struct CsvDialect {
  char delimiter = ',';
  bool padded = false;     // one space follows each delimiter
  bool aligned = false;    // or more than one, so that the columns line up
  bool has_quotes = true;  // else a quote is text wherever it stands

  // What a blank line may hold.
  [[nodiscard]] std::string blanks() const { return std::string(" \t\r\n") + delimiter; }
};

// Returns the end of what it wrote.
char* undouble_quotes(std::string_view text, char* out);

struct CsvField {
  std::string_view text;  // without the quotes around it
  bool escaped = false;   // it still has doubled quotes

  [[nodiscard]] std::string unescaped() const;
};

struct CsvRecord {
  std::vector<CsvField> fields;  // no more are kept than one past the limit on columns
  std::size_t field_count = 0;
  std::string_view raw;  // without its line end
  std::size_t size = 0;  // with it
  bool bad_quote = false;
  bool blank = false;
};

// Reads the record with which `text` starts.
void read_csv_record(std::string_view text, CsvDialect dialect, CsvRecord& record);

// A TextCutter::FindCut that looks only at quotes and the line end that it returns.
Cut cut_after_csv_record(std::string_view text, std::size_t from, bool at_end, CsvDialect dialect);

}  // namespace elek
