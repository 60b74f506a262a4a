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
  using namespace elek::cli;
  std::vector<Command> commands;
  for (const auto group : {load_commands, model_commands, drill_commands, mending_commands, incident_commands,
                           contract_commands})
    std::ranges::move(group(), std::back_inserter(commands));
  const int code = dispatch(commands, argc, argv);
  elek::api::shut_down();
  return code;
}
