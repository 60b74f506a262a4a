#include "cli/present.h"

#include <csignal>

#include "cli/json_log.h"

#include <cstdio>

namespace elek::cli {

Report present(const Invocation& invocation, const std::function<Report(const api::Environment&)>& perform,
               const std::function<void(const Report&)>& print) {
  // A log that nobody reads any more must not end a load.
  std::signal(SIGPIPE, SIG_IGN);
  JsonLog log;
  Report report = [&] {
    if (invocation.json_logs) return perform({invocation.environment.resources, &log});
    ProgressBar bar;
    return perform({invocation.environment.resources, &bar});
  }();
  // But a reader of the result that has had enough ends the process, as it ends any other.
  std::signal(SIGPIPE, SIG_DFL);
  if (invocation.json) {
    std::puts(api::to_json(report).c_str());
  } else {
    print(report);
  }
  if (std::fflush(stdout) != 0 && !report.error)
    report.error = Error(ErrorKind::unavailable, "cannot write the result to standard output", {},
                         "see that its file has room; elek status shows what was done");
  std::signal(SIGPIPE, SIG_IGN);
  if (invocation.json_logs) {
    log.finish(report);
  } else {
    print_diagnostics(report);
  }
  return report;
}

Report present(const Invocation& invocation, const std::function<Report(const api::Environment&)>& perform,
               Occasion occasion) {
  return present(invocation, perform, [occasion](const Report& report) { print_summary(report, occasion); });
}

api::Exit perform(const Invocation& invocation, const std::function<Report(const api::Environment&)>& command,
                  Occasion occasion) {
  return api::exit_of(present(invocation, command, occasion));
}

}  // namespace elek::cli
