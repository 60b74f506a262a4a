#include <csignal>

#include <algorithm>
#include "base/interrupt.h"
#include "cli/command.h"

namespace {

void handle_signals() {
  // The first signal asks for a rollback. A second ends the process at once, which is just as safe.
  struct sigaction action{};
  action.sa_handler = [](int) { elek::request_interrupt(); };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

int main(int argc, char** argv) {
  handle_signals();
  const int code = elek::cli::dispatch(argc, argv);
  elek::api::shut_down();
  return code;
}
