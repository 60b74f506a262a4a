#pragma once

#include <string>
#include <string_view>

namespace elek {

// What the members beside the rows of a JSON document say of further pages.
struct PageMarks {
  static PageMarks of(std::string_view document);

  std::string address;  // of the next one, which may be relative
  std::string more;     // or else what says that there is one
  bool is_by_count =
      false;              // that is a number of rows or pages, and the document does not say where it stands
  bool is_empty = false;  // it has lists, and nothing in them
};

}  // namespace elek
