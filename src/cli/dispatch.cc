#include <CLI/CLI.hpp>
#include <map>

#include "base/append.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/yaml/setting.h"
#include "cli/command.h"
#include "cli/json_log.h"
#include "cli/summary.h"

namespace elek::cli {
namespace {

// The headings of the help, each with its commands in the order in which people meet them.
constexpr auto tasks = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"LOAD", "init run plan check"},
     {"SEE HOW IT WENT", "status why show report trace verify"},
     {"MEND A BAD LOAD", "release discard quarantine replay undo reload waive incident"},
     {"CHANGE AND CLEAN UP", "migrate move forget prune detach drop"},
     {"TEST CONTRACTS AND CHECKS", "contract drill manifest"},
     {"SET UP YOUR TOOLS", "completions schema man"}});

constexpr auto with_selection = std::to_array<std::string_view>(
    {"run", "plan", "status", "report", "verify", "replay", "migrate", "prune", "quarantine list",
     "quarantine export", "quarantine discard", "quarantine purge"});

void add_option(CLI::App& app, const Option& option, const std::string& group) {
  CLI::Option* added = nullptr;
  if (auto* const* flag = std::get_if<bool*>(&option.target)) {
    added = app.add_flag(option.names, **flag, option.help);
  } else if (auto* const* count = std::get_if<std::int64_t*>(&option.target)) {
    added = app.add_option(option.names, **count, option.help)->check(CLI::NonNegativeNumber.description(""));
  } else if (auto* const* text = std::get_if<std::string*>(&option.target)) {
    added = app.add_option(option.names, **text, option.help);
  } else if (auto* const* list = std::get_if<std::vector<std::string>*>(&option.target)) {
    added = app.add_option(option.names, **list, option.help);
  } else if (const auto* each = std::get_if<Option::Each>(&option.target)) {
    added = app.add_option(option.names, option.help)->each(*each)->take_all();
  }
  added->type_name(option.value)->required(option.required);
  if (option.names.starts_with('-')) added->group(group);
}

struct CommonFlags {
  std::string file = "elek.yaml";
  std::string log_format = "text";
  std::string memory;
  std::string threads;
  std::string chunk_size;
  Invocation invocation;

  std::vector<Option> options() {
    return {{"-f,--file", "PIPELINE", "The pipeline file (default elek.yaml)", &file},
            {"--store", "STORE", "Use this store instead of the pipeline's", &invocation.pipeline.store},
            {"--no-notify", "", "Send no alert and no heartbeat", &invocation.pipeline.no_notify},
            {"--json", "", "Print the result as JSON", &invocation.json},
            {"--log-format", "text|json", "How standard error is written", &log_format},
            {"--memory", "SIZE", "Memory to stay within (default 512MB, at least 64MB)", &memory},
            {"--threads", "N", "Threads to use (default: every core)", &threads},
            {"--chunk-size", "SIZE", "Bytes that a thread reads at a time (default 128KB)", &chunk_size}};
  }

  std::vector<Option> selection() {
    const auto into = [](std::vector<std::string>& list) {
      return Option::Each([&list](const std::string& words) { list.push_back(words); });
    };
    return {{"--select", "NAME,...", "Only these tables and models: names, globs or tag:NAME",
             into(invocation.pipeline.select)},
            {"--exclude", "NAME,...", "Not these, likewise", into(invocation.pipeline.exclude)}};
  }

  Invocation resolve() {
    invocation.pipeline.file = file;
    invocation.json_logs = Setting(Setting::Shape::scalar, {"--log-format"}, log_format)
                               .choice<bool>({{"text", false}, {"json", true}});
    Resources& resources = invocation.environment.resources;
    const auto read = [](const std::string& text, std::size_t unit, std::size_t least, std::size_t most,
                         const char* wanted) {
      const auto size = parse_size(text, unit);
      if (!size || *size < least || *size > most)
        throw Error(ErrorKind::usage, wanted + (", not " + in_quotes(text)));
      return *size;
    };
    if (!memory.empty())
      resources.memory = read(memory, mebibyte, Resources::memory_min, mebibyte * mebibyte,
                              "--memory must be a size such as 512MB or 2GB, at least 64MB");
    if (!threads.empty()) resources.threads = read(threads, 1, 1, 256, "--threads must be from 1 to 256");
    if (!chunk_size.empty())
      resources.chunk_bytes = read(chunk_size, 1, 1, 4 * mebibyte, "--chunk-size must be from 1 to 4MB");
    return invocation;
  }
};

CommonFlags& common_flags() {
  static CommonFlags flags;
  return flags;
}

// Points to the nearest name when the first word is no command.
Error usage_error(const CLI::ParseError& error, const CLI::App& app) {
  const CLI::App* reached = &app;
  std::string path = "elek";
  for (; !reached->get_subcommands().empty(); path += ' ' + reached->get_name())
    reached = reached->get_subcommands().front();
  std::vector<std::string_view> names;
  for (const CLI::App* command : reached->get_subcommands({})) names.emplace_back(command->get_name());
  const std::vector<std::string> extras = reached->remaining();
  if (!names.empty())
    return {ErrorKind::usage,
            extras.empty() ? "name a command" : "there is no command " + in_quotes(extras.front()),
            {},
            suggest(extras.empty() ? "" : extras.front(), names)};
  return {ErrorKind::usage, error.what(), {}, "see " + path + " --help"};
}

}  // namespace

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const auto group :
       {load_commands, model_commands, drill_commands, mending_commands, change_commands, answer_commands,
        database_commands, incident_commands, contract_commands, reference_commands})
    std::ranges::move(group(), std::back_inserter(commands));
  std::vector<Command> by_task;
  for (const auto& [task, names] : tasks)
    for (const std::string_view name : split(names, ' '))
      for (const Command& command : commands)
        if (split(command.name, ' ')[0] == name) by_task.emplace_back(command).task = task;
  invariant(by_task.size() == commands.size(), "each command belongs to one task");
  for (Command& command : by_task)
    if (std::ranges::contains(with_selection, command.name))
      append_all(command.options, common_flags().selection());
  return by_task;
}

std::vector<Option> common_options() { return common_flags().options(); }

int dispatch(int argc, char** argv) {
  const std::vector<Command> commands = all_commands();
  CLI::App app(
      "Loads files, streams, databases and APIs into a database under a data contract, exactly once, and "
      "accounts for every row.",
      "elek");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", api::version_line());
  app.get_formatter()->enable_footer_formatting(false);
  app.footer(std::string("To start:\n  elek init data/*.csv && elek run\n  elek COMMAND --help\n\n") +
             exit_codes);
  app.require_subcommand(1);
  CommonFlags& flags = common_flags();
  for (const Option& option : flags.options()) add_option(app, option, "");

  std::map<std::string, CLI::App*> parsers{{"", &app}};
  for (const Command& command : commands) {
    const std::size_t space = command.name.find(' ');
    CLI::App* parser = parsers.at(space == std::string::npos ? "" : command.name.substr(0, space))
                           ->add_subcommand(command.name.substr(space + 1), command.summary);
    parsers[command.name] = parser;
    parser->group(space == std::string::npos ? command.task : "COMMANDS");
    parser->footer(command.details)->require_subcommand(command.perform ? 0 : 1, 1);
    if (!command.perform) continue;
    for (const Option& option : command.options) add_option(*parser, option, "OPTIONS");
    for (const Option& option : flags.options()) add_option(*parser, option, "OPTIONS OF EVERY COMMAND");
  }

  Report failure;
  try {
    app.parse(argc, argv);
    for (const Command& command : commands)
      if (command.perform && parsers[command.name]->parsed())
        return static_cast<int>(command.perform(flags.resolve()));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    failure.error = usage_error(error, app);
  } catch (const Error& error) {
    failure.error = error;
  }
  if (flags.invocation.json_logs) {
    JsonLog().finish(failure);
  } else {
    print_diagnostics(failure);
  }
  return static_cast<int>(api::exit_of(failure));
}

}  // namespace elek::cli
