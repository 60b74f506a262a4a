#include "schema/row_layout.h"

#include <algorithm>

#include "schema/packing.h"

namespace elek {

RowLayout::RowLayout(std::span<const Column> columns, std::span<const std::size_t> key,
                     std::span<const std::size_t> ignored) {
  const auto add = [&](std::size_t index) {
    slots_.push_back({columns[index], columns[index].type.storage(), index});
  };
  if (key.empty())
    for (const char* name : {"_elek_file", "_elek_hash", "_elek_rank"})
      slots_.push_back({{name, {Kind::integer}}, Storage::exact, made_up});
  std::ranges::for_each(key, add);
  key_size_ = slots_.size();
  for (std::size_t index = 0; index < columns.size(); ++index)
    if (!std::ranges::contains(key, index) && !std::ranges::contains(ignored, index)) add(index);
  compared_size_ = slots_.size() - key_size_;
  std::ranges::for_each(ignored, add);
}

std::size_t RowLayout::slot_of(std::size_t column) const {
  return static_cast<std::size_t>(std::ranges::find(slots_, column, &Slot::source) - slots_.begin());
}

Value RowLayout::value(std::string_view row, std::size_t slot) const {
  Value value;
  const char* next = row.begin();
  for (const Slot& passed : slots().first(slot + 1)) next = unpack(next, passed.storage, value);
  return value;
}

}  // namespace elek
