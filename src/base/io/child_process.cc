#include "base/io/child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include <algorithm>
#include "base/error.h"
#include "base/interrupt.h"
#include "base/resources.h"

namespace elek {
namespace {

constexpr std::size_t error_bytes_kept = 64 * kibibyte;

void close_end(int& descriptor) {
  if (descriptor >= 0) ::close(std::exchange(descriptor, -1));
}

struct Launch {
  std::array<int, 3> streams;  // its input, output and errors; -1 for none
  const char* folder = "";
  bool outlives_this_process = false;
};

// Between fork and exec, so it may only make system calls.
[[noreturn]] void become(char* const* arguments, const Launch& launch, pid_t parent, int verdict) {
  constexpr long close_range_call = 436;
  constexpr long on_exec = 4;
  ::setpgid(0, 0);
  if (!launch.outlives_this_process) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_DFL);
  for (int stream = 0; const int end : launch.streams)
    ::dup2(end >= 0 ? end : ::open("/dev/null", O_RDWR | O_CLOEXEC), stream++);
  // Libraries leave locks and sockets to be inherited.
  ::syscall(close_range_call, 3, ~0U, on_exec);
  if ((launch.outlives_this_process || ::getppid() == parent) &&
      (*launch.folder == '\0' || ::chdir(launch.folder) == 0))
    ::execvp(arguments[0], arguments);
  const int code = errno;
  std::ignore = ::write(verdict, &code, sizeof code);
  ::_exit(127);
}

pid_t start_program(std::vector<std::string> arguments, const Launch& launch) {
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  Pipe verdict;
  const pid_t parent = ::getpid();
  const pid_t id = ::fork();
  if (id == 0) become(words.data(), launch, parent, verdict.writing);
  if (id < 0) throw std::system_error(errno, std::generic_category(), "fork");
  close_end(verdict.writing);
  int code = 0;
  if (TEMP_FAILURE_RETRY(::read(verdict.reading, &code, sizeof code)) <= 0) return id;
  ::waitpid(id, nullptr, 0);
  throw Error(ErrorKind::usage, "the program cannot be started: " + std::generic_category().message(code),
              {arguments[0]},
              "install it or give its path; each argument is an item of its own, as no shell is used");
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  reading = ends[0];
  writing = ends[1];
}

Pipe::~Pipe() {
  close_end(reading);
  close_end(writing);
}

// The input's reading end stays open here too, so that no write to it raises SIGPIPE.
ChildProcess::ChildProcess(std::vector<std::string> arguments, const std::filesystem::path& folder,
                           const File* input)
    : input_file_(input),
      id_(start_program(
          std::move(arguments),
          {{input != nullptr ? input_.reading : -1, output_.writing, errors_.writing}, folder.c_str()})) {
  ::fcntl(output_.reading, F_SETPIPE_SZ, static_cast<int>(mebibyte));
  ::fcntl(input_.writing, F_SETFL, O_NONBLOCK);
  close_end(output_.writing);
  close_end(errors_.writing);
  if (input == nullptr) close_end(input_.writing);
}

ChildProcess::~ChildProcess() {
  ::kill(-id_, SIGKILL);
  ::kill(id_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
}

// It is not reaped, so that its id stays its own.
bool ChildProcess::has_ended() {
  if (is_over_) return true;
  siginfo_t end{};
  const bool is_lost = ::waitid(P_PID, static_cast<id_t>(id_), &end, WEXITED | WNOHANG | WNOWAIT) != 0;
  if (!is_lost && end.si_pid == 0) return false;
  if (is_lost) {
    failure_ = "ended, and how is not known";
  } else if (end.si_code != CLD_EXITED || end.si_status != 0) {
    failure_ = fmt::format("{} {}", end.si_code == CLD_EXITED ? "exited with" : "was killed by signal",
                           end.si_status);
  }
  return is_over_ = true;
}

void ChildProcess::read_errors() {
  std::array<char, 16 * kibibyte> block{};
  const ssize_t count = TEMP_FAILURE_RETRY(::read(errors_.reading, block.data(), block.size()));
  if (count <= 0) return close_end(errors_.reading);
  error_text_.append(block.data(), static_cast<std::size_t>(count));
  if (error_text_.size() < 2 * error_bytes_kept) return;
  error_text_.erase(0, error_bytes_kept);
  errors_are_cut_ = true;
}

void ChildProcess::write_input() {
  std::array<char, 64 * kibibyte> block{};
  const std::size_t size = input_file_->read(input_offset_, block);
  if (size == 0) return close_end(input_.writing);
  input_offset_ +=
      static_cast<std::uint64_t>(std::max<ssize_t>(::write(input_.writing, block.data(), size), 0));
}

std::string_view ChildProcess::last_errors() const {
  const std::string_view text = error_text_;
  return errors_are_cut_ ? text.substr(std::min(text.find('\n'), text.size())) : text;
}

std::optional<std::size_t> ChildProcess::read(std::span<char> out, Micros patience) {
  for (const Micros deadline = steady_now() + patience;; stop_if_interrupted()) {
    // What it has started may keep the pipes open, so their end is not waited for.
    const bool had_ended = has_ended();
    if (had_ended) close_end(input_.writing);
    std::array<pollfd, 3> pipes{
        {{output_.reading, POLLIN, 0}, {errors_.reading, POLLIN, 0}, {input_.writing, POLLOUT, 0}}};
    const Micros wait =
        std::clamp<Micros>(deadline - steady_now(), 0, output_.reading < 0 ? 1000 : second / 20);
    const int ready = ::poll(pipes.data(), pipes.size(), had_ended ? 0 : static_cast<int>(wait / 1000));
    if (ready == 0 && had_ended) return std::nullopt;
    if (pipes[1].revents != 0) read_errors();
    if (pipes[2].revents != 0) write_input();
    if (pipes[0].revents != 0) {
      const ssize_t count = TEMP_FAILURE_RETRY(::read(output_.reading, out.data(), out.size()));
      if (count > 0) return static_cast<std::size_t>(count);
      close_end(output_.reading);
    }
    if (steady_now() >= deadline) return 0;
  }
}

// It waits for a line, or for the end of its input, which comes with the end of this process.
Cleanup::Cleanup(const std::string& script, const std::string& argument)
    : id_(start_program({"/bin/sh", "-c", "trap '' HUP INT TERM; read -r cue; " + script, "sh", argument},
                        {.streams = {cue_.reading, -1, -1}, .outlives_this_process = true})) {}

Cleanup::~Cleanup() {
  std::ignore = ::write(cue_.writing, "\n", 1);
  TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
}

}  // namespace elek
