#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/text_cutter.h"

namespace elek {

// Finds the rows in JSON documents of any size, by their brackets alone: the items of the array at
// `root`, or the object that is there, or under a last step * that object's members. What lies within a row
// is for JsonRows to check.
class JsonSplitter {
 public:
  // `root` is "data.items" or "/data/items"; empty for the document itself.
  JsonSplitter(TextCutter& text, std::string_view root);

  // Valid until the next call. A row's line is where it starts, or else one past the row before.
  std::optional<Chunk::Origin> next();

  // Members beside the root that have a list or an object, and are not read. Only the first few.
  [[nodiscard]] const std::vector<std::string>& passed_over() const { return passed_over_; }

 private:
  // Skips white space; 0 at the end.
  char look();
  void expect(char wanted);
  [[noreturn]] void fail(std::string_view wanted);
  // Passes over the value ahead. Its text is returned only if `keep`, and must then fit a record.
  std::string_view pass_value(bool keep);
  // Steps into the value at this depth of the path. True if that value is itself a row.
  bool enter(std::size_t depth);
  bool next_member();
  std::string_view with_key(std::string_view value);

  TextCutter& text_;
  std::string root_;
  std::vector<std::string> path_;
  bool is_keyed_ = false;  // the last step is *
  std::string key_;        // of the row ahead, in quotes
  std::string keyed_row_;
  std::vector<std::string> passed_over_;
  std::size_t open_objects_ = 0;
  bool in_array_ = false;
  bool first_ = true;  // nothing has come yet in the innermost open array or object
  bool found_root_ = false;
  std::int64_t last_line_ = 0;
};

// Follows brackets and strings to the end of one value, through as many pieces as it takes.
class ValueEnd {
 public:
  // The length of the value's part in `piece`, or npos if it goes on.
  std::size_t find(std::string_view piece);

 private:
  std::int64_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace elek
