// The sheets of a workbook, where each is a batch of its own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/io/file.h"

namespace elek {

struct ListedSheet {
  std::string name;
  bool is_hidden;
};

// Those that have any value.
std::vector<ListedSheet> list_filled_sheets(const File& workbook);
// Whether a cell passes the test, in a sheet whose first row has this heading.
bool has_cell_under(const File& workbook, std::string_view heading,
                    const std::function<bool(std::string_view)>& test);
// Of the values that it shows. It stays the same when only other sheets change.
std::string digest_of_sheet(const File& workbook, const std::string& sheet);

}  // namespace elek
