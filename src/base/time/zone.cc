#include "base/time/zone.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/text.h"

namespace elek {
namespace {

namespace chrono = std::chrono;

// A stretch of time with one offset.
struct Stretch {
  const chrono::time_zone* rules = nullptr;
  Micros begin = 0;
  Micros end = 0;
  Micros offset = 0;
};

Micros micros(chrono::seconds seconds) {
  return std::clamp<std::int64_t>(seconds.count(), 2 * earliest_moment / second, 2 * latest_moment / second) *
         second;
}

// The database takes a lock and searches on every call, so each thread keeps its last few answers.
const Stretch& stretch_at(const chrono::time_zone* rules, Micros instant) {
  thread_local std::array<Stretch, 16> known;
  thread_local std::size_t next = 0;
  for (const Stretch& stretch : known)
    if (stretch.rules == rules && instant >= stretch.begin && instant < stretch.end) return stretch;
  const auto info = rules->get_info(chrono::sys_seconds(chrono::seconds(floor_div(instant, second))));
  return known[next++ % known.size()] = {rules, micros(info.begin.time_since_epoch()),
                                         micros(info.end.time_since_epoch()), micros(info.offset)};
}

std::optional<Micros> fixed_offset(std::string_view name) {
  if (name.size() != 6 || (name[0] != '+' && name[0] != '-') || name[3] != ':') return std::nullopt;
  const auto hours = parse_duration(std::string(name.substr(1, 2)) + 'h');
  const auto minutes = parse_duration(std::string(name.substr(4)) + 'm');
  if (!hours || !minutes || *hours > 18 * hour || *minutes >= hour) return std::nullopt;
  return (name[0] == '-' ? -1 : 1) * (*hours + *minutes);
}

}  // namespace

std::optional<Zone> Zone::named(std::string_view name) {
  Zone zone;
  if (equal_ignoring_case(name, "UTC") || name == "Etc/UTC" || name == "Z") return zone;
  zone.name_ = name;
  if (const auto offset = fixed_offset(name)) {
    zone.offset_ = *offset;
    return zone;
  }
  try {
    zone.rules_ = chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return zone;
}

Micros Zone::look_up_offset(Micros instant) const { return stretch_at(rules_, instant).offset; }

Zone::Instants Zone::look_up_instants(Micros wall) const {
  // No offset exceeds a day, so the instant lies in the stretch of the day before or the day after.
  const Stretch before = stretch_at(rules_, wall - day);
  if (wall + day < before.end) return {1, wall - before.offset, wall - before.offset};
  const Stretch after = stretch_at(rules_, wall + day);
  const Micros first = wall - before.offset;
  const Micros last = wall - after.offset;
  const bool first_fits = look_up_offset(first) == before.offset;
  const bool last_fits = look_up_offset(last) == after.offset;
  if (first_fits && last_fits) return {first == last ? 1 : 2, first, last};
  if (first_fits) return {1, first, first};
  if (last_fits) return {1, last, last};
  return {0, before.end, before.end};
}

}  // namespace elek
