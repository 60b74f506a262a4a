#include "types/slices.h"

namespace elek {
namespace {

Micros partition_at(const Window& window, Micros instant) {
  return period_start(std::clamp(instant, earliest_moment, latest_moment), partition_period(window));
}

}  // namespace

Micros partition_of(const Window& window, Value event) {
  if (event.is_null()) return Window::none;
  return partition_at(window, window.kind == Kind::date ? event.integer() * day : event.integer());
}

SliceSet SliceSet::of_windows(const std::optional<Window>& window, const WindowSet& windows) {
  if (!window || windows.all()) return everything();
  SliceSet set;
  if (windows.contains(Window::none)) set.add({Window::none});
  const Zone zone = window->kind == Kind::date ? Zone() : window->zone;
  for (const auto& [start, end] : windows.ranges(window->every))
    for (Micros partition = partition_at(*window, zone.instants(start).earlier);
         partition < zone.instants(end).later; partition = period_end(partition, partition_period(*window)))
      set.add({partition});
  return set;
}

void SliceSet::add(Slice slice) {
  constexpr std::size_t slices_max = 100'000;
  if (!all_) some_.insert(slice);
  if (some_.size() > slices_max) *this = everything();
}

}  // namespace elek
