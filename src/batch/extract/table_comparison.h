#pragma once

#include "batch/extract/judged_rows.h"
#include "merge/sort/key_groups.h"

namespace elek {

// Compares a table with all that its source has, key by key, in bounded memory. The table is read first,
// so that it can only be behind the source, and only by what is pending.
class TableComparison {
 public:
  explicit TableComparison(const Destination& to);

  // `pending` has the changes since `start`. `repair` gets the rows and deletions that would mend the table.
  Difference finish(const Extract& source, const Extract& pending, Extracted& repair);

  ExtractStart start;

 private:
  struct Label {
    enum class Side : std::uint8_t { stored, of_another_sender, entry, pending, good, bad };
    Side side;
    bool is_in_quarantine = false;
    std::int64_t line = 0;
  };
  using Groups = KeyGroups<Label>;

  void add_source_row(const JudgedRow& row);
  void compare_key(const Groups::Group& group, Extracted& repair);
  void compare_counts(const Groups::Group& group);
  void note(std::int64_t& count, std::string_view kind, std::string key, std::string columns = {});
  [[nodiscard]] std::string key_as_json(std::string_view key) const;
  [[nodiscard]] std::string differing_columns(std::string_view stored, std::string_view sent) const;

  const Destination& to_;
  const RowLayout& layout_ = to_.table.layout;
  Groups groups_{to_.session.resources.sixteenths(8)};
  std::vector<std::uint64_t> in_quarantine_;
  std::vector<bool> to_load_;  // by line
  Difference found_;
};

}  // namespace elek
