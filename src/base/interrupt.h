#pragma once

#include "base/time/calendar.h"

namespace elek {

// Asks the running command to roll back and stop. Safe in a signal handler.
void request_interrupt();
bool interrupt_requested();
// For a command that has stopped its work, and has a little to finish.
void clear_interrupt();
// Throws an Error of kind `interrupted` once that was asked for. Long loops call it per block.
void stop_if_interrupted();
// Sleeps, and throws that Error as soon as it is due.
void pause_for(Micros time);

}  // namespace elek
