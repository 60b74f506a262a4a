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
  Micros covers_until = 0;
  std::int64_t last_line = 0;
  std::int64_t mended_batch = 0;  // an earlier version of its file, whose last row was cut off
  bool lacks_null_members = false;
  bool is_reloaded = false;
  std::int64_t source = 0;
  std::string_view sender;
  std::function<Micros(std::int64_t line)> sent_at;  // of a batch whose rows' times are kept

  [[nodiscard]] bool is_of_another_sender(const Origin& other) const {
    return source != other.source && source != 0 && other.source != 0;
  }
  // For a file with a date, the start of that.
  [[nodiscard]] Micros time_of(std::int64_t line) const {
    return sent_at ? sent_at(line) : date ? arrival : covers_until;
  }
};

// Senders have only time in common.
inline std::strong_ordering compare_senders(const Origin& a, std::int64_t line_of_a, const Origin& b,
                                            std::int64_t line_of_b) {
  return std::tuple(a.time_of(line_of_a), a.sender, a.source) <=>
         std::tuple(b.time_of(line_of_b), b.sender, b.source);
}

// Of one sender, files go by date, epoch, name and version, and ranges by epoch and name. Of two extracts or
// two kinds, the one that was loaded first is the earlier. Lines order the rows within one.
inline std::strong_ordering compare_arrival(const Origin& a, const Origin& b) {
  if (a.is_of_another_sender(b)) return compare_senders(a, 0, b, 0);
  if (a.kind != b.kind || a.in_loading_order || b.in_loading_order) return a.id <=> b.id;
  if (const auto order = std::tie(a.date, a.epoch) <=> std::tie(b.date, b.epoch); order != 0) return order;
  const std::strong_ordering names = compare_names(a.name, b.name);
  return names != 0 ? names : a.version <=> b.version;
}

// The same for a row of each. Between partitions, the message that was sent later is the later.
inline std::strong_ordering compare_arrival(const Origin& a, std::int64_t line_of_a, const Origin& b,
                                            std::int64_t line_of_b) {
  if (a.is_of_another_sender(b)) return compare_senders(a, line_of_a, b, line_of_b);
  const auto partition = [](const Origin& range) { return range.name.substr(0, range.name.rfind('/')); };
  if ((a.sent_at || b.sent_at) && a.kind == b.kind && a.epoch == b.epoch && !a.in_loading_order &&
      !b.in_loading_order && partition(a) != partition(b))
    if (const auto order = a.time_of(line_of_a) <=> b.time_of(line_of_b); order != 0) return order;
  return compare_arrival(a, b);
}

// By a batch's id. Each result stays valid.
using Origins = std::function<const Origin&(std::int64_t)>;

}  // namespace elek
