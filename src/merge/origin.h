// The order in which batches count as having come.
#pragma once

#include <compare>
#include <functional>

#include "base/text.h"
#include "base/time/calendar.h"
#include "results/report.h"

namespace elek {

// What the fold knows of a batch.
struct Origin {
  std::int64_t id = 0;
  std::int64_t file_id = 0;
  std::int64_t generation = 0;
  BatchKind kind = BatchKind::file;
  bool in_loading_order = false;
  std::int64_t epoch = 0;
  std::optional<Micros> date;
  std::string_view name;
  std::int64_t version = 0;
  Micros arrival = 0;
};

// Files go by date, name and version, and ranges by epoch and name. Of two extracts or two kinds, the one
// that was loaded first is the earlier. Lines order the rows within one.
inline std::strong_ordering compare_arrival(const Origin& a, const Origin& b) {
  if (a.kind != b.kind || a.in_loading_order || b.in_loading_order) return a.id <=> b.id;
  if (const auto order = std::tie(a.epoch, a.date) <=> std::tie(b.epoch, b.date); order != 0) return order;
  const std::strong_ordering names = compare_names(a.name, b.name);
  return names != 0 ? names : a.version <=> b.version;
}

// By a batch's id. Each result stays valid.
using Origins = std::function<const Origin&(std::int64_t)>;

}  // namespace elek
