#pragma once

#include "base/io/child_process.h"
#include "base/io/file.h"
#include "base/resources.h"
#include "base/security/secrets.h"
#include "base/yaml/setting.h"

namespace elek::tap {

// A Singer tap, with its config.
struct Program {
  // A map, or the name of a JSON file in `folder`.
  void read_config(const Setting& setting);
  // For messages. Its other arguments may be secret.
  [[nodiscard]] std::string name() const;

  std::vector<std::string> command;
  std::filesystem::path folder;
  std::string config;  // JSON; empty if it gets none
  Secrets secrets;
  Micros timeout = 15 * minute;  // of silence
  bool is_private = false;       // a table that it fills is, so nothing that it writes may be quoted
};

// One start of a tap, whose output is read in lines.
class Process {
 public:
  // An argument, and the text of a file that follows it, unless that is empty.
  using Argument = std::pair<std::string, std::string>;

  Process(const Program& program, std::vector<Argument> arguments);

  // Gives each whole line that comes within a moment. `padding` bytes behind one may be read. False once the
  // tap has ended, or has been given up.
  bool read(const std::function<void(std::string_view)>& take, Micros patience);
  // Only then. It is an outage, with the last lines of the tap's standard error.
  [[nodiscard]] std::optional<Error> failure() const;
  [[nodiscard]] std::string_view last_errors() const { return child_.last_errors(); }

  static constexpr std::size_t padding = 64;
  std::size_t line_bytes_max = record_bytes_max;

 private:
  std::vector<std::string> command_line(std::vector<Argument> arguments);

  const Program& program_;
  std::vector<File> files_;
  ChildProcess child_;
  std::string buffer_;
  std::size_t size_ = 0;  // of the line that has begun
  Micros heard_at_ = steady_now();
  bool is_silent_ = false;
};

}  // namespace elek::tap
