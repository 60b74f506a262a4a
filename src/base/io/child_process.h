#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/time/calendar.h"

namespace elek {

struct Pipe {
  Pipe();
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  int reading = -1;
  int writing = -1;
};

// A program that runs without a shell. It is killed with this object, and with this process; in the first
// case, so is all that it has started.
class ChildProcess {
 public:
  // Throws a usage Error if it cannot be started. `input` must outlive it.
  ChildProcess(std::vector<std::string> arguments, const std::filesystem::path& folder,
               const File* input = nullptr);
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
  bool has_ended();
  void read_errors();
  void write_input();

  const File* input_file_;
  std::uint64_t input_offset_ = 0;
  Pipe input_;
  Pipe output_;
  Pipe errors_;
  pid_t id_ = 0;
  bool is_over_ = false;
  std::string failure_;
  std::string error_text_;
  bool errors_are_cut_ = false;
};

// A shell script that runs when this object goes, or when this process ends, even by a kill.
class Cleanup {
 public:
  // The script gets the argument as $1.
  Cleanup(const std::string& script, const std::string& argument);
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  // Waits for it.
  ~Cleanup();

 private:
  Pipe cue_;
  pid_t id_;
};

}  // namespace elek
