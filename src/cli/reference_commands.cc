// completions and man, which are made from the same declarations as the help.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>

#include "base/text.h"
#include "base/yaml/setting.h"
#include "cli/command.h"
#include "pipeline_schema.h"

namespace elek::cli {
namespace {

// The commands below a command, or else its flags.
std::string words_after(const std::string& name) {
  const std::string prefix = name.empty() ? "" : name + ' ';
  std::vector<std::string> words;
  for (const Command& command : all_commands()) {
    if (command.name.starts_with(prefix) && !command.name.substr(prefix.size()).contains(' '))
      words.push_back(command.name.substr(prefix.size()));
    if (command.name != name || !command.perform) continue;
    for (const auto& options : {command.options, common_options()})
      for (const Option& option : options)
        if (option.names.starts_with('-')) words.push_back(replace_all(option.names, ",", " "));
  }
  return fmt::to_string(fmt::join(words, " "));
}

// zsh runs it through bashcompinit. Where no word fits, the shell completes a file's name.
std::string bash_script() {
  std::string cases;
  for (const Command& command : all_commands())
    cases.insert(0, fmt::format("    '{} '*) words='{}' ;;\n", command.name, words_after(command.name)));
  return fmt::format(R"(_elek() {{
  local words word=${{COMP_WORDS[COMP_CWORD]}}
  case "${{COMP_WORDS[*]:1:$((COMP_CWORD - 1))}} " in
{}    *) words='{}' ;;
  esac
  [[ $words == -* && $word != -* ]] || COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _elek elek
)",
                     cases, words_after(""));
}

std::string fish_script() {
  const auto quoted = [](const std::string& text) { return '\'' + replace_all(text, "'", "\\'") + '\''; };
  std::string script;
  for (const Command& command : all_commands()) {
    const std::vector<std::string_view> path = split(command.name, ' ');
    const std::string within =
        fmt::format("__fish_seen_subcommand_from {}", fmt::join(path, "; and __fish_seen_subcommand_from "));
    script += fmt::format("complete -c elek -f -n '{}' -a {} -d {}\n",
                          path.size() == 1 ? "__fish_use_subcommand" : within.substr(0, within.find(';')),
                          path.back(), quoted(command.summary));
    for (const auto& options : {command.options, common_options()})
      for (const Option& option : options)
        if (option.names.starts_with('-') && command.perform)
          script += fmt::format("complete -c elek -n '{}' -l {} -d {}\n", within,
                                option.names.substr(option.names.rfind("--") + 2), quoted(option.help));
  }
  return script;
}

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "\n", "\n\\&");
}

std::string roff_options(const std::vector<Option>& options) {
  std::string page;
  for (const Option& option : options)
    page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(replace_all(option.names, ",", ", ")),
                        roff(option.value), roff(option.help));
  return page;
}

std::string man_page() {
  std::string page = fmt::format(
      ".TH ELEK 1 \"\" \"{}\"\n.SH NAME\nelek \\- load files and streams into a database, exactly once\n"
      ".SH SYNOPSIS\n.B elek\nCOMMAND [OPTIONS]\n.SH COMMANDS\n",
      api::version_line());
  for (const Command& command : all_commands()) {
    page += fmt::format(".SS elek {}\n{}.\n{}", command.name, roff(command.summary),
                        roff_options(command.options));
    if (!command.details.empty()) page += ".PP\n.nf\n" + roff(command.details) + "\n.fi\n";
  }
  return page + ".SH OPTIONS OF EVERY COMMAND\n" + roff_options(common_options()) + ".SH EXIT STATUS\n.nf\n" +
         roff(exit_codes) + '\n';
}

api::Exit print_text(const std::string& text) {
  return std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0 ? api::Exit::done
                                                                           : api::Exit::try_again;
}

}  // namespace

std::vector<Command> reference_commands() {
  const auto shell = std::make_shared<std::string>();
  return {
      {"completions",
       "Print the script that completes elek's commands in a shell",
       "Example:\n  source <(elek completions bash)",
       {{"SHELL", "", "bash, zsh or fish", shell.get(), true}},
       [shell](const Invocation&) {
         return print_text(Setting(Setting::Shape::scalar, {}, *shell)
                               .choice<std::string>(
                                   {{"bash", bash_script()},
                                    {"zsh", "autoload -U +X bashcompinit && bashcompinit\n" + bash_script()},
                                    {"fish", fish_script()}}));
       }},
      {"schema",
       "Print the JSON Schema of elek.yaml, for editors",
       "Example:\n  elek schema > elek.schema.json",
       {},
       [](const Invocation&) { return print_text(std::string(pipeline_schema)); }},
      {"man", "Print the manual page", "Example:\n  elek man | man -l -", {}, [](const Invocation&) {
         return print_text(man_page());
       }}};
}

}  // namespace elek::cli
