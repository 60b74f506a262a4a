#include "cli/present.h"

#include <cstdio>

namespace elek::cli {

Report present(const Invocation& invocation, const std::function<Report(const api::Environment&)>& perform,
               const std::function<void(const Report&)>& print) {
  Report report = [&] {
    ProgressBar bar;
    return perform({invocation.environment.resources, &bar});
  }();
  if (invocation.json) {
    std::puts(api::to_json(report).c_str());
  } else {
    print(report);
  }
  if (std::fflush(stdout) != 0 && !report.error)
    report.error = Error(ErrorKind::unavailable, "cannot write the result to standard output");
  print_diagnostics(report);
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
