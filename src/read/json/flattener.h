// Fills columns from paths into nested values, and under `unnest` makes a row of each element of a list. It
// works on scanned chunks, so it serves every format that has such values.
#pragma once

#include <set>

#include "read/json/json_members.h"
#include "read/json/path_tree.h"

namespace elek {

class Flattener {
 public:
  struct Plan {
    std::vector<std::vector<std::string>> labels;              // of each column
    std::vector<std::pair<std::size_t, std::string>> aliases;  // those of them that may be paths
    std::string unnest;
    std::vector<std::size_t> derived;  // columns that no sender has
    std::set<std::size_t> structured;  // columns that take an object or a list
  };
  // What the chunks so far have shown.
  struct Findings {
    std::set<std::size_t> present;
    std::set<std::size_t> nested_roots;
    std::set<std::size_t> other_roots;  // that had a plain value
    std::set<std::size_t> of_records;   // columns that records have filled, and not their elements
    std::set<std::string> unknown;
    std::int64_t elements = 0;
    std::int64_t empty_records = 0;

    void add(const Findings& more);
  };

  explicit Flattener(const Plan& plan);

  // What to open a reader with: the contract's columns, and then the keys at which paths start.
  [[nodiscard]] const ColumnNames& names() const { return names_; }
  [[nodiscard]] std::size_t column_count() const { return column_count_; }
  [[nodiscard]] const std::string& unnest() const { return unnest_; }

  // Of the columns in `names`.
  [[nodiscard]] bool is_root(std::size_t column) const { return std::ranges::contains(roots_, column); }
  [[nodiscard]] bool has_a_path(std::size_t column) const;

  // Leaves the chunk with the contract's columns alone.
  void flatten(Chunk& chunk, Findings& findings) const;
  // The same for what a reader says of all its chunks.
  void amend(Outline& outline, const Findings& findings) const;

 private:
  class Pass;

  void add_element_paths(const Plan& plan);

  std::size_t column_count_;
  std::string unnest_;
  std::set<std::size_t> structured_;
  PathTree record_;
  PathTree element_;
  std::vector<std::size_t> roots_;         // the column of each child of `record_`
  std::set<std::size_t> of_element_only_;  // columns
  ColumnNames names_{{}};
};

}  // namespace elek
