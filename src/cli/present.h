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

// What performs such a command, if its request has a pipeline.
template <typename Request>
auto pipeline_command(std::shared_ptr<Request> request,
                      Report (*command)(const Request&, const api::Environment&)) {
  return [request = std::move(request), command](const Invocation& invocation) {
    request->pipeline = invocation.pipeline;
    Occasion occasion = Occasion::run;
    if constexpr (requires { request->dry_run; }) occasion = request->dry_run ? Occasion::dry_run : occasion;
    return perform(invocation, std::bind_front(command, *request), occasion);
  };
}

}  // namespace elek::cli
