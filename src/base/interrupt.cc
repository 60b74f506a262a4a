#include "base/interrupt.h"

#include <atomic>

#include <algorithm>
#include <thread>
#include "base/error.h"

namespace elek {
namespace {

std::atomic<bool> requested{false};

}  // namespace

void request_interrupt() { requested = true; }

void clear_interrupt() { requested = false; }

bool interrupt_requested() { return requested; }

void stop_if_interrupted() {
  if (requested)
    throw Error(ErrorKind::interrupted, "interrupted; the open batch was rolled back", {},
                "run again to go on from there");
}

void pause_for(Micros time) {
  for (const Micros end = steady_now() + time; steady_now() < end; stop_if_interrupted())
    std::this_thread::sleep_for(std::chrono::microseconds(std::min(end - steady_now(), second / 20)));
}

}  // namespace elek
