// Commands are declared as data, so that only one file has to compile the argument parser.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "api/api.h"

namespace elek::cli {

struct Option {
  using Each = std::function<void(const std::string&)>;

  std::string names;  // "-f,--file", or without dashes for a positional one
  std::string value;  // what the help calls its value
  std::string help;
  // A function takes each value of a flag that may be repeated.
  std::variant<bool*, std::int64_t*, std::string*, std::vector<std::string>*, Each> target;
  bool required = false;
};

inline Option dry_run(bool& flag) {
  return {"--dry-run", "", "Show what would happen, and write nothing", &flag};
}
inline Option why(std::string& text) {
  return {"--why", "TEXT", "The reason, which the ledger keeps with your name", &text, true};
}

inline Option sender(std::string& name) {
  return {"--source", "NAME", "Only of this sender, in a table with several", &name};
}

// What the options that every command has came to.
struct Invocation {
  api::PipelineRequest pipeline;
  api::Environment environment;
  bool json = false;
  bool json_logs = false;
};

struct Command {
  std::string name;  // "run", or "contract lint"
  std::string summary;
  std::string details;  // below the options in its help
  std::vector<Option> options;
  // Owns what the options point to.
  std::function<api::Exit(const Invocation&)> perform;
  std::string task;  // its heading in the help, which `all_commands` fills in
};

std::vector<Command> load_commands();
std::vector<Command> model_commands();
std::vector<Command> drill_commands();
std::vector<Command> mending_commands();
std::vector<Command> change_commands();
std::vector<Command> answer_commands();
std::vector<Command> database_commands();
std::vector<Command> incident_commands();
std::vector<Command> contract_commands();
std::vector<Command> reference_commands();
std::vector<Command> all_commands();

// To be listed, not to be set.
std::vector<Option> common_options();

constexpr const char* exit_codes = R"(Exit codes:
  0  done; rows in quarantine and warnings included
  1  the data needs a person: a batch is stopped or a check failed
  2  the command, pipeline or contract is wrong; running again will not help
  3  try again: something that elek needs is unavailable)";

// Parses the arguments, performs the command that they name, and returns the exit code.
int dispatch(int argc, char** argv);

}  // namespace elek::cli
