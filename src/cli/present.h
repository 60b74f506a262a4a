#pragma once

#include <functional>

#include "cli/command.h"
#include "cli/summary.h"

namespace elek::cli {

// Performs a command under a progress bar, and prints its report as JSON or through `print`.
Report present(const Invocation& invocation, const std::function<Report(const api::Environment&)>& perform,
               const std::function<void(const Report&)>& print);
Report present(const Invocation& invocation, const std::function<Report(const api::Environment&)>& perform,
               Occasion occasion);

// The same for a command with nothing particular to its summary or its exit code.
api::Exit perform(const Invocation& invocation, const std::function<Report(const api::Environment&)>& command,
                  Occasion occasion = Occasion::run);

}  // namespace elek::cli
