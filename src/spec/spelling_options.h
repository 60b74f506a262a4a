#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/append.h"
#include "base/time/zone.h"
#include "types/spelling/moment.h"
#include "types/spelling/number.h"

namespace elek {

// Texts that mean null.
struct NullValues {
  // As keys of the setting.
  static constexpr std::string_view all_columns = "*";
  static constexpr std::string_view typed_columns = "(typed)";

  std::vector<std::string> everywhere;
  std::vector<std::string> if_typed;  // in each column that is not text or JSON
  std::map<std::string, std::vector<std::string>> by_column;

  [[nodiscard]] std::vector<std::string> in(const Column& column) const {
    std::vector<std::string> texts = everywhere;
    if (column.type.storage() != Storage::text) append_all(texts, if_typed);
    if (const auto own = by_column.find(column.name); own != by_column.end()) append_all(texts, own->second);
    return texts;
  }
};

// How a sender spells its values.
struct SpellingOptions {
  bool strict = false;
  DecimalMark decimal_mark = DecimalMark::undeclared;
  DateOrder date_order = DateOrder::undeclared;
  bool is_mark_unknown = false;  // 1.234 has two readings, unless its file shows a decimal point
  bool doubts_dots = false;
  std::optional<Zone> zone;
  RepeatedHour repeated_hour = RepeatedHour::reject;
  NullValues null_values;
  std::vector<std::string> currency;  // signs that may stand beside a number
  bool load_totals = false;
  bool composes_keys = true;  // so that two spellings of an accent are one key
  bool refuses_leading_zeros = false;
  bool tombstones_delete = false;
  std::vector<std::size_t> uuids;  // columns of text that the table keeps as UUIDs

  [[nodiscard]] SpellingOptions with(Doubts doubts) const {
    SpellingOptions doubting = *this;
    if (doubts.points && decimal_mark == DecimalMark::undeclared)
      doubting.decimal_mark = DecimalMark::in_doubt;
    doubting.doubts_dots = doubts.dots;
    return doubting;
  }
};

}  // namespace elek
