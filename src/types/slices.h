// The units in which an export learns what has changed.
#pragma once

#include <set>

#include "types/window.h"

namespace elek {

// Lakes cut time in UTC, and know no weeks.
constexpr Period partition_period(const Window& window) {
  return window.every == Period::week ? Period::day : window.every;
}
// Its start, or Window::none for a row without a time.
Micros partition_of(const Window& window, Value event);

// The rows that one batch has in one partition. Either is 0 where there is no such thing.
struct Slice {
  Micros partition = 0;
  std::int64_t batch = 0;

  auto operator<=>(const Slice&) const = default;
};

// Some slices, or all of them.
class SliceSet {
 public:
  static SliceSet everything() {
    SliceSet set;
    set.all_ = true;
    return set;
  }
  // Of a model, whose rows have no batch.
  static SliceSet of_windows(const std::optional<Window>& window, const WindowSet& windows);

  // Too many become all.
  void add(Slice slice);

  [[nodiscard]] bool all() const { return all_; }
  [[nodiscard]] bool empty() const { return !all_ && some_.empty(); }
  [[nodiscard]] const std::set<Slice>& some() const { return some_; }

 private:
  bool all_ = false;
  std::set<Slice> some_;
};

}  // namespace elek
