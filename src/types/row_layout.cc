#include "types/row_layout.h"

#include <algorithm>

#include "types/packing.h"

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

void RowLayout::unpack_row(std::string_view row, std::vector<Value>& values) const {
  values.resize(slots_.size());
  const char* next = row.begin();
  for (std::size_t slot = 0; slot < slots_.size(); ++slot)
    next = unpack(next, slots_[slot].storage, values[slot]);
}

std::string_view RowLayout::prefix(std::string_view row, std::size_t slots) const {
  const char* next = row.begin();
  for (Value value; const Slot& slot : std::span(slots_).first(slots))
    next = unpack(next, slot.storage, value);
  return {row.begin(), next};
}

std::string RowLayout::to_json(std::string_view row, bool masks_secrets) const {
  std::vector<Value> values;
  unpack_row(row, values);
  const std::size_t own = keyless() ? key_size_ : 0;
  std::vector<Column> columns;
  for (std::size_t slot = own; slot < slots_.size(); ++slot) {
    columns.push_back(slots_[slot].column);
    if (!masks_secrets || !columns.back().is_secret()) continue;
    columns.back().type = {Kind::text};
    values[slot] = Value::text(masked_text);
  }
  std::string json;
  append_json(json, std::span(values).subspan(own), columns);
  return json;
}

}  // namespace elek
