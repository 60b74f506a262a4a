#include "feeds/tap/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::tap {

std::string Program::name() const {
  const auto leaf = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  const bool runs_a_script = command.size() > 1 && command[1].ends_with(".py");
  return leaf(command[runs_a_script ? 1 : 0]);
}

Process::Process(const Program& program, std::vector<Argument> arguments)
    : program_(program), child_(command_line(std::move(arguments)), program.folder) {}

// The files have no name in any folder, so nothing is left of them however elek ends.
std::vector<std::string> Process::command_line(std::vector<Argument> arguments) {
  std::vector<std::string> words = program_.command;
  const Config& config = program_.config;
  if (!config.given().empty()) config.add_secrets(config_ = config.current(), secrets);
  if (!config.file().empty()) {
    words.insert(words.end(), {"--config", config.file()});
  } else if (!config.given().empty()) {
    arguments.insert(arguments.begin(), {"--config", config_});
  }
  for (const auto& [flag, content] : arguments) {
    words.push_back(flag);
    if (content.empty()) continue;
    files_.emplace_back(File::in_memory()).write(0, content);
    words.push_back(files_.back().path_for_others());
  }
  return words;
}

Process::~Process() {
  try {
    notice_renewal();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `read` tells of such a fault
  }
}

std::string Process::current_config() const {
  return program_.config.file().empty() ? files_[0].text(record_bytes_max) : program_.config.current();
}

void Process::notice_renewal() {
  const Config& config = program_.config;
  if (config.given().empty()) return;
  std::string text = current_config();
  if (text == config_) return;
  config.add_secrets(text, secrets);
  if (config.file().empty()) config.keep_renewed(text);
  config_ = std::move(text);
}

bool Process::read(const std::function<void(std::string_view)>& take, Micros patience) {
  if (size_ > line_bytes_max)
    throw Error(ErrorKind::usage,
                fmt::format("the tap wrote a line of more than {} MB", line_bytes_max / mebibyte),
                {program_.name()}, "have it leave out the large field");
  if (buffer_.size() < size_ + (mebibyte / 2)) buffer_.resize((2 * size_) + mebibyte);
  const auto count =
      child_.read(std::span(buffer_).subspan(size_, buffer_.size() - size_ - padding), patience);
  notice_renewal();
  std::string_view rest(buffer_.data(), size_ + count.value_or(0));
  if (!count) {
    if (!rest.empty() && child_.failure().empty()) take(rest);
    return false;
  }
  for (std::size_t end = rest.find('\n', size_); end != std::string_view::npos; end = rest.find('\n')) {
    take(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  if (rest.data() != buffer_.data()) std::ranges::copy(rest, buffer_.begin());
  size_ = rest.size();
  if (*count != 0) heard_at_ = steady_now();
  is_silent_ = steady_now() - heard_at_ > program_.timeout;
  return !is_silent_;
}

std::optional<Error> Process::failure() const {
  constexpr std::size_t lines_shown = 8;
  constexpr std::size_t line_size_max = 400;
  if (!is_silent_ && child_.failure().empty()) return std::nullopt;
  std::string message =
      is_silent_ ? fmt::format("the tap wrote nothing for {} s, and was stopped", program_.timeout / second)
                 : "the tap " + child_.failure();
  const std::string errors = secrets.masked(std::string(trim(child_.last_errors())));
  const std::vector<std::string_view> lines = split(errors, '\n');
  std::vector<std::string> last;
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), lines_shown)))
    if (!trim(line).empty()) last.push_back(printable(trim(line).substr(0, line_size_max)));
  if (!last.empty())
    message += program_.is_private
                   ? "; its last words may have personal data, so run the tap by hand to see them"
                   : fmt::format("; its last words: {}", fmt::join(last, " | "));
  return Error(
      ErrorKind::unavailable, message, {program_.name()},
      is_silent_ ? "run again, or raise the tap's timeout" : "the next run goes on from its last state");
}

}  // namespace elek::tap
