#pragma once

#include "commands/init/draft/names.h"
#include "feeds/files/folders/named_files.h"
#include "read/reader.h"

namespace elek {

// Sample files that belong to one table.
struct Samples {
  std::string table;
  std::string pattern;             // a glob that finds them and their like, from the pipeline's folder
  std::vector<std::string> files;  // as they were given, in the order in which they would load
  std::vector<std::string> names;  // the same, from the pipeline's folder
  std::vector<SampleColumn> columns;
  ReadOptions options;                       // with the root that was found
  std::vector<std::string> sheets_left_out;  // if the sheet was chosen for the user
  std::string unnest;
  char delimiter = 0;  // of CSV; a semicolon if any has that
  bool has_one_file_a_date = false;
  bool are_a_series =
      false;  // their names differ only in dates and counters, so one sender has sent them in turn
  bool are_hourly = false;
  bool lose_columns = false;  // a file lacks one that an earlier file has, and has no new one in its place
  const NamedFiles* named = nullptr;
  std::vector<std::string> others;     // files that the pattern takes too
  std::string location;                // the keys of `source` that find the files, as YAML
  std::vector<std::string> variables;  // that those need, and that are not set

  [[nodiscard]] bool dated() const { return pattern.contains("{date"); }
};

}  // namespace elek
