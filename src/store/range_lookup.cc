#include "store/range_lookup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "store/table_sql.h"

namespace elek {

std::string RangeLookup::bound(std::string_view comparison, std::string_view key) const {
  std::vector<std::string> values;
  values.reserve(layout_.key().size());
  for (std::size_t slot = 0; slot < layout_.key().size(); ++slot) {
    Type type = layout_.key()[slot].column.type;
    // A value that is only sought may be too large for the column.
    if (type.kind == Kind::decimal) type.precision = decimal_digits_max;
    values.push_back(dialect_.literal(layout_.value(key, slot), type));
  }
  const auto compare = [&](std::size_t slot, std::string_view how) {
    return fmt::format("{} {} {}", names_of(layout_.key().subspan(slot, 1)), how, values[slot]);
  };
  if (ways_.compares_rows)
    return fmt::format("({}) {} ({})", names_of(layout_.key()), comparison, fmt::join(values, ", "));
  std::string condition = compare(values.size() - 1, comparison);
  for (std::size_t slot = values.size() - 1; slot-- > 0;)
    condition = fmt::format("{} AND ({} OR {})", compare(slot, comparison),
                            compare(slot, comparison.substr(0, 1)), condition);
  return condition;
}

void RangeLookup::lookup(std::span<const std::string_view> keys, const Found& found) {
  constexpr std::size_t worth_trying = 64;
  const bool has_json = std::ranges::any_of(
      layout_.key(), [](const RowLayout::Slot& slot) { return slot.column.type.kind == Kind::json; });
  if (keys.size() < worth_trying || has_json || --lookups_until_trying_ != 0) return ways_.seek(keys, found);
  const std::size_t limit = keys.size() + (keys.size() / 2);
  std::vector<bool> is_found(keys.size());
  std::size_t scanned = 0;
  auto next = keys.begin();
  ways_.scan(bound(">=", keys.front()) + " AND " + bound("<=", keys.back()), limit,
             [&](const StoredRow& row) {
               ++scanned;
               // No key is the start of another, and rows mostly come in their order.
               auto place = next;
               if (place == keys.end() || !row.packed.starts_with(*place)) {
                 place = std::ranges::upper_bound(keys, row.packed);
                 if (place == keys.begin()) return;
                 --place;
                 if (!row.packed.starts_with(*place)) return;
               }
               next = place + 1;
               const auto index = static_cast<std::size_t>(place - keys.begin());
               if (!is_found[index]) found(index, row);
               is_found[index] = true;
             });
  lookups_until_trying_ = pause_ = scanned < limit ? 1 : 2 * pause_;
  if (scanned < limit) return;

  std::vector<std::string_view> others;
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (is_found[index]) continue;
    others.push_back(keys[index]);
    places.push_back(index);
  }
  ways_.seek(others, [&](std::size_t index, const StoredRow& row) { found(places[index], row); });
}

}  // namespace elek
