#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "types/type.h"

namespace elek {

// A table as the store's own catalog has it. It has no columns if there is no such table or view.
struct TableShape {
  struct Column {
    std::string name;
    std::string declared;      // its type, in the store's words
    std::optional<Type> type;  // if elek has one like it; a decimal of any size has the precision 0
    std::int64_t limit = 0;    // the greatest integer, or the most characters, if that is less than elek's
    bool required = false;
    bool has_default = false;
    bool sorts_as_bytes = true;
    bool has_own_equality = false;  // by a collation that takes different texts for equal
    bool generated = false;
    bool is_always_identity = false;
    bool is_uuid = false;  // its type is text then
  };

  std::vector<Column> columns;
  std::vector<std::vector<std::string>> keys;  // its unique indexes
  bool hides_rows = false;                     // by row-level security
  bool is_unlogged = false;
  bool may_refuse_rows = true;  // by a constraint other than NOT NULL

  // By its very name, or else in another letter case.
  [[nodiscard]] const Column* find(std::string_view name) const {
    auto found = std::ranges::find(columns, name, &Column::name);
    if (found == columns.end())
      found = std::ranges::find_if(
          columns, [&](const Column& column) { return equal_ignoring_case(column.name, name); });
    return found != columns.end() ? &*found : nullptr;
  }
};

}  // namespace elek
