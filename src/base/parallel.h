#pragma once

#include <cstddef>
#include <functional>

namespace elek {

// Moves pieces of work through three stages. A piece lives in a numbered slot that the caller owns,
// and slots are reused, so memory is bounded.
struct Stages {
  // One call at a time. Returns false when there is nothing left.
  std::function<bool(std::size_t slot)> produce;
  // Many calls at once, but one at a time for each `worker`.
  std::function<void(std::size_t slot, std::size_t worker)> work;
  // One call at a time, in the order of production, so that results never depend on timing.
  std::function<void(std::size_t slot)> consume;
  // If given, after each piece: for a worker's long chores, which within `work` would hold up the others.
  std::function<void(std::size_t worker)> tidy;
};

constexpr std::size_t slots_for(std::size_t workers) { return workers == 1 ? 1 : workers + 2; }

// Returns when all is consumed. Rethrows the exception of the earliest piece that had one, after
// consuming every piece before it. Small inputs start no thread.
void run_stages(std::size_t workers, const Stages& stages);

// Calls `task(0)` to `task(count - 1)` on up to `workers` threads.
void parallel_for(std::size_t workers, std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace elek
