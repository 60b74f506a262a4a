#pragma once

#include <string>
#include <string_view>

namespace elek {

// What the members beside the rows of a JSON document say of further pages.
struct PageMarks {
  // `next_page` is the path of the member that has the next page's address, if the source names one.
  static PageMarks of(std::string_view document, const std::string& next_page = "");

  std::string address;  // of the next one, which may be relative
  std::string more;     // or else what says that there is one
  // A last page may have that too, as it has a number of rows if it does not say where it stands.
  bool may_be_on_last_page = false;
  bool is_stated = false;  // by a flag such as has_more
  bool is_empty = false;   // it has lists, and nothing in them
};

}  // namespace elek
