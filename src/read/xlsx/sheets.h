// The sheets of a workbook, where each is a batch of its own.
#pragma once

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
// Of the values that it shows. It stays the same when only other sheets change.
std::string digest_of_sheet(const File& workbook, const std::string& sheet);

}  // namespace elek
