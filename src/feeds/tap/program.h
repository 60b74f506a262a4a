#pragma once

#include "base/io/child_process.h"
#include "base/io/file.h"
#include "base/resources.h"
#include "feeds/tap/config.h"

namespace elek::tap {

// A Singer tap, with its config.
struct Program {
  // For messages. Its other arguments may be secret.
  [[nodiscard]] std::string name() const;

  std::vector<std::string> command;
  std::filesystem::path folder;
  Config config;
  Micros timeout = 15 * minute;  // of silence
  bool is_private = false;       // a table that it fills is, so nothing that it writes may be quoted
};

// One start of a tap, whose output is read in lines.
class Process {
 public:
  // An argument, and the text of a file that follows it, unless that is empty.
  using Argument = std::pair<std::string, std::string>;

  Process(const Program& program, std::vector<Argument> arguments);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Gives each whole line that comes within a moment. `padding` bytes behind one may be read. False once the
  // tap has ended, or has been given up.
  bool read(const std::function<void(std::string_view)>& take, Micros patience);
  // Only then. It is an outage, with the last lines of the tap's standard error.
  [[nodiscard]] std::optional<Error> failure() const;
  [[nodiscard]] std::string_view last_errors() const { return child_.last_errors(); }

  static constexpr std::size_t padding = 64;
  std::size_t line_bytes_max = record_bytes_max;
  Secrets secrets;  // with those that the tap has renewed

 private:
  std::vector<std::string> command_line(std::vector<Argument> arguments);
  [[nodiscard]] std::string current_config() const;
  void notice_renewal();

  const Program& program_;
  std::string config_;  // as it was last seen
  std::vector<File> files_;
  ChildProcess child_;
  std::string buffer_;
  std::size_t size_ = 0;  // of the line that has begun
  Micros heard_at_ = steady_now();
  bool is_silent_ = false;
};

}  // namespace elek::tap
