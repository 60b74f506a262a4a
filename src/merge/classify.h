// The one place where a row that passed the rules gets its fate, whatever the store.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "schema/fates.h"

namespace elek {

enum class OnChange : std::uint8_t { conflict, update };
enum class Replace : std::uint8_t { none, file, table };

struct MergePolicy {
  OnChange on_change = OnChange::conflict;
  Replace replace = Replace::none;
  std::optional<std::size_t> version;  // a column
};

// An incoming row beside the stored row with its key.
struct Comparison {
  bool equal_content;
  bool identical;                                              // also in the columns that are not compared
  std::strong_ordering version = std::strong_ordering::equal;  // incoming against stored
  std::strong_ordering arrival = std::strong_ordering::equal;
  // The stored row is one that this batch is the new truth about, and no earlier line has claimed it.
  bool supersedes = false;
};

struct Decision {
  Fate fate;
  bool write;  // the incoming row takes the stored row's place

  bool operator==(const Decision&) const = default;
};

// `stored` is nothing for a new key. `outdated` is a snapshot older than the one in the table.
Decision classify(const std::optional<Comparison>& stored, OnChange on_change, bool outdated);

}  // namespace elek
