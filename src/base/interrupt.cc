#include "base/interrupt.h"

#include <atomic>

#include "base/error.h"

namespace elek {
namespace {

std::atomic<bool> requested{false};

}  // namespace

void request_interrupt() { requested = true; }

void clear_interrupt() { requested = false; }

bool interrupt_requested() { return requested; }

void stop_if_interrupted() {
  if (requested) throw Error(ErrorKind::interrupted, "interrupted; the open batch was rolled back");
}

}  // namespace elek
