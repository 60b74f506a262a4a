#include "batch/table/column_limits.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include "base/unicode.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek {
namespace {

std::string objection(Value value, const Column& column, const TableShape::Column& declared,
                      const Dialect& dialect) {
  if (value.is_null()) return declared.required ? "the table needs a value here" : "";
  if (column.type.kind == Kind::json) return std::string(dialect.objection_to_json(value.text()));
  if (declared.limit == 0) return "";
  const bool fits = column.type.kind == Kind::text
                        ? std::cmp_less_equal(character_count(value.text()), declared.limit)
                        : value.integer() <= declared.limit && value.integer() >= -declared.limit - 1;
  return fits ? "" : fmt::format("{} does not fit the table's {}", shown(value, column), declared.declared);
}

}  // namespace

ColumnLimits::ColumnLimits(const TableShape& shape, const RowLayout& layout, const Dialect& dialect) {
  for (std::size_t slot = 0; slot < layout.slots().size(); ++slot) {
    const Column& column = layout.slots()[slot].column;
    const bool in_key = slot < layout.key().size();
    // An index pads each value, and spells a decimal at greater length.
    if (in_key && column.type.kind == Kind::text && dialect.traits.key_bytes_max != 0)
      key_bytes_max_ = dialect.traits.key_bytes_max -
                       std::min(32 * (layout.key().size() - 1), dialect.traits.key_bytes_max / 2);
    const TableShape::Column* declared = shape.find(column.name);
    if (declared != nullptr &&
        (declared->limit != 0 || (declared->required && !in_key) || declared->type == Type{Kind::json}))
      limited_.push_back({slot, *declared});
    if (declared == nullptr || layout.slots().size() <= dialect.traits.columns_that_fit) continue;
    wide_types_.resize(shape.columns.size());
    wide_places_.push_back(static_cast<std::size_t>(declared - shape.columns.data()));
    wide_types_[wide_places_.back()] = column.type;
  }
}

std::string ColumnLimits::objection_to_row(std::string_view row, const RowLayout& layout,
                                           const Dialect& dialect) const {
  if (wide_places_.size() != layout.slots().size()) return {};
  std::vector<Value> values(std::ranges::max(wide_places_) + 1);
  const char* next = row.begin();
  for (const auto& [slot, place] : std::views::zip(layout.slots(), wide_places_))
    next = unpack(next, slot.storage, values[place]);
  return dialect.objection_to_row(values, wide_types_);
}

std::vector<Reason> ColumnLimits::violations(std::string_view row, std::size_t key_size,
                                             const RowLayout& layout, const Dialect& dialect) const {
  std::vector<Reason> reasons;
  if (key_bytes_max_ != 0 && key_size > key_bytes_max_)
    reasons.push_back({replace_all(names_of(layout.key()), "\"", ""), "store",
                       fmt::format("the key takes {} bytes, and the store's index holds {}",
                                   grouped(static_cast<std::int64_t>(key_size)),
                                   grouped(static_cast<std::int64_t>(key_bytes_max_)))});
  if (std::string message = objection_to_row(row, layout, dialect); !message.empty())
    reasons.push_back({"", "store", std::move(message)});
  const char* next = row.begin();
  std::size_t unpacked = 0;
  for (const auto& [slot, declared] : limited_) {
    Value value;
    for (; unpacked <= slot; ++unpacked) next = unpack(next, layout.slots()[unpacked].storage, value);
    const Column& column = layout.slots()[slot].column;
    if (std::string message = objection(value, column, declared, dialect); !message.empty())
      reasons.push_back({column.name, "store", std::move(message)});
  }
  return reasons;
}

}  // namespace elek
