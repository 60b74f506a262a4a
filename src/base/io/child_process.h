#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time/calendar.h"

namespace elek {

// A program that runs without a shell, with nothing on its input. It is killed with this object, and with
// this process; in the first case, so is all that it has started.
class ChildProcess {
 public:
  // Throws a usage Error if it cannot be started.
  ChildProcess(std::vector<std::string> arguments, const std::filesystem::path& folder);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // Some of its output, or 0 bytes if none came in time. Nothing once it has ended and all is read.
  std::optional<std::size_t> read(std::span<char> out, Micros patience);
  // After its end: "exited with 3", or nothing for success.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  // The end of its standard error, from the start of a line.
  [[nodiscard]] std::string_view last_errors() const;

 private:
  struct Pipe {
    Pipe();
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;
    ~Pipe();

    int reading = -1;
    int writing = -1;
  };

  bool has_ended();
  void read_errors();

  Pipe output_;
  Pipe errors_;
  pid_t id_ = 0;
  bool is_over_ = false;
  std::string failure_;
  std::string error_text_;
  bool errors_are_cut_ = false;
};

}  // namespace elek
