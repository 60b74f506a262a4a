#include "feeds/tap/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/net/url.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::tap {
namespace {

void find_secrets(const nlohmann::json& value, bool is_secret, Secrets& secrets) {
  static const RE2 token(R"([\w+=.-]*([A-Za-z]{2}\d|\d[A-Za-z]{2})[\w+=.-]*)");
  if (value.is_structured())
    for (const auto& [key, child] : value.items())
      find_secrets(child, is_secret || names_a_secret(key), secrets);
  if (is_secret && value.is_number() && value.dump().size() > 3) secrets.add(value.dump());
  if (!value.is_string()) return;
  const auto& text = value.get_ref<const std::string&>();
  if (is_secret || (text.size() >= 16 && RE2::FullMatch(text, token))) secrets.add(text);
  if (const auto url = Url::parse(text)) secrets.add(percent_decoded(url->password));
}

// Whatever its key is called.
void find_variables(const Setting& setting, Secrets& secrets) {
  constexpr std::size_t size_min = 4;
  if (setting.shape() == Setting::Shape::scalar) {
    if (setting.spelling() != setting.text() && setting.text().size() >= size_min)
      secrets.add(setting.text());
  } else if (setting.shape() != Setting::Shape::null) {
    for (const Setting& child : setting.shape() == Setting::Shape::map ? setting.entries() : setting.items())
      find_variables(child, secrets);
  }
}

}  // namespace

void Program::read_config(const Setting& setting) {
  if (setting.shape() == Setting::Shape::map) {
    config = setting.json();
    find_variables(setting, secrets);
  } else {
    std::ifstream file(folder / setting.text());
    if (!file) setting.fail("the tap's config cannot be read: " + printable(setting.text()));
    std::getline(file, config, '\0');
  }
  const auto parsed = nlohmann::json::parse(config, nullptr, false);
  if (!parsed.is_object()) setting.fail("the tap's config is no JSON object");
  find_secrets(parsed, false, secrets);
}

std::string Program::name() const {
  const auto leaf = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  const bool runs_a_script = command.size() > 1 && command[1].ends_with(".py");
  return leaf(command[runs_a_script ? 1 : 0]);
}

Process::Process(const Program& program, std::vector<Argument> arguments)
    : program_(program), child_(command_line(std::move(arguments)), program.folder) {}

// The files have no name in any folder, so nothing is left of them however elek ends.
std::vector<std::string> Process::command_line(std::vector<Argument> arguments) {
  if (!program_.config.empty()) arguments.insert(arguments.begin(), {"--config", program_.config});
  std::vector<std::string> words = program_.command;
  for (const auto& [flag, content] : arguments) {
    words.push_back(flag);
    if (content.empty()) continue;
    files_.emplace_back(File::temporary()).write(0, content);
    words.push_back(fmt::format("/proc/{}/fd/{}", ::getpid(), files_.back().descriptor()));
  }
  return words;
}

bool Process::read(const std::function<void(std::string_view)>& take, Micros patience) {
  if (size_ > line_bytes_max)
    throw Error(ErrorKind::usage,
                fmt::format("the tap wrote a line of more than {} MB", line_bytes_max / mebibyte),
                {program_.name()}, "have it leave out the large field");
  if (buffer_.size() < size_ + (mebibyte / 2)) buffer_.resize((2 * size_) + mebibyte);
  const auto count =
      child_.read(std::span(buffer_).subspan(size_, buffer_.size() - size_ - padding), patience);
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
  const std::string errors = program_.secrets.masked(std::string(trim(child_.last_errors())));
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
