// The heart of the planner: one row's fate, from how it compares with the stored one.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "results/fates.h"
#include "spec/settings.h"

namespace elek {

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
