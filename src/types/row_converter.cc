#include "types/row_converter.h"

#include "base/text.h"
#include "types/packing.h"

namespace elek {

bool widens(Type from, Type to) {
  return to.kind == Kind::decimal &&
         (from.kind == Kind::integer || (from.kind == Kind::decimal && to.scale >= from.scale &&
                                         to.precision - to.scale >= from.precision - from.scale));
}

std::string with_nulls(std::string_view packed, std::span<const Column> columns,
                       std::span<const std::string> names) {
  Buffer result;
  const char* next = packed.begin();
  for (const Column& column : columns) {
    Value value;
    next = unpack(next, column.type.storage(), value);
    append_packed(result, std::ranges::contains(names, to_lower(column.name)) ? Value{} : value,
                  column.type.storage());
  }
  return std::string(result.view());
}

RowConverter::RowConverter(std::span<const Column> from, const RowLayout& to) {
  for (const Column& column : from) sources_.push_back(column.type.storage());
  for (const RowLayout::Slot& slot : to.slots().subspan(to.key().size())) {
    const Type type = slot.column.type;
    const auto found = std::ranges::find_if(from, [&](const Column& old) {
      return equal_ignoring_case(old.name, slot.column.name) && (old.type == type || widens(old.type, type));
    });
    Target& target = targets_.emplace_back(slot.storage);
    if (found != from.end())
      target = {slot.storage, static_cast<std::size_t>(found - from.begin()), type.scale - found->type.scale};
    is_same_ = is_same_ && target.source == targets_.size() - 1 && target.more_places == 0;
  }
  is_same_ = is_same_ && targets_.size() == from.size();
  for (std::size_t index = 0; index < from.size(); ++index)
    if (!std::ranges::contains(targets_, std::optional(index), &Target::source)) left_out_ = from[index].name;
}

std::string_view RowConverter::convert(std::string_view key, std::string_view content, Arena& arena) const {
  char* start =
      arena.allocate(key.size() + content.size() + (is_same_ ? 0 : packed_overhead_max * targets_.size()));
  char* out = std::ranges::copy(key, start).out;
  if (is_same_) return {start, std::ranges::copy(content, out).out};
  std::vector<Value> values(sources_.size());
  const char* next = content.begin();
  for (std::size_t index = 0; index < values.size(); ++index)
    next = unpack(next, sources_[index], values[index]);
  for (const Target& target : targets_) {
    Value value = target.source ? values[*target.source] : Value{};
    if (target.more_places != 0 && !value.is_null())
      value = Value::exact(value.exact() * power_of_ten(target.more_places));
    out = pack(out, value, target.storage);
  }
  return {start, out};
}

}  // namespace elek
