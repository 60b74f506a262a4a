#pragma once

#include "base/buffer.h"
#include "types/row_layout.h"

namespace elek {

// Whether every value keeps its meaning. An integer may yet have more digits than the decimal.
bool widens(Type from, Type to);

// Values that are packed in the order of the columns, with null for those of these names, in lower case.
std::string with_nulls(std::string_view packed, std::span<const Column> columns,
                       std::span<const std::string> names);

// Brings rows that were packed under an earlier contract into today's layout. A column that they lack is
// null.
class RowConverter {
 public:
  // `from` are the columns that followed the key then. The key itself must be packed as it was.
  RowConverter(std::span<const Column> from, const RowLayout& to);

  // `content` is the row after its key.
  std::string_view convert(std::string_view key, std::string_view content, Arena& arena) const;
  // The name of a column that the layout lacks, or else empty.
  [[nodiscard]] const std::string& left_out() const { return left_out_; }

 private:
  struct Target {
    Storage storage;
    std::optional<std::size_t> source;
    int more_places = 0;
  };

  std::vector<Storage> sources_;
  std::vector<Target> targets_;
  bool is_same_ = true;
  std::string left_out_;
};

}  // namespace elek
