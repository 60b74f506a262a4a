#pragma once

#include <span>
#include <string>
#include <vector>

#include "read/columns.h"

namespace elek {

// "phones[0].number" as phones, 0 and number. A name that is no path, such as "No. of items", has one step.
std::vector<std::string> steps_of(std::string_view name);

// Paths into nested values, and the columns that they lead to.
struct PathTree {
  std::string key;
  std::string path;  // from the record, for messages
  std::size_t column = ColumnNames::none;
  bool is_asked_for = false;  // the pipeline names this path, and not just the column
  std::vector<PathTree> children;

  // The node for these steps from here on. Call `index` after the last of them.
  PathTree& add(std::span<const std::string> steps);
  void index();
  // Keys are matched as the names of columns are.
  [[nodiscard]] const PathTree* child(std::string_view name) const;

  ColumnNames keys{{}};
};

}  // namespace elek
