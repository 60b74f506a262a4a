#include "cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/unicode.h"

namespace elek::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0 && variable("TERM") != "dumb"; }

void write(std::FILE* stream, std::string_view text) { std::fwrite(text.begin(), 1, text.size(), stream); }

std::size_t width_of(const Printer::Span& span) { return character_count(printable(span.text)); }

}  // namespace

Printer::Printer(std::FILE* stream)
    : stream_(stream), coloured_(is_terminal(stream) && variable("NO_COLOR").empty()) {}

void Printer::line(const Line& spans) const {
  constexpr std::array codes{0, 1, 2, 32, 33, 31};
  std::string text;
  for (const Span& span : spans)
    text += coloured_ && span.tone != Tone::plain
                ? fmt::format("\x1b[{}m{}\x1b[0m", codes[std::to_underlying(span.tone)], printable(span.text))
                : printable(span.text);
  text.erase(text.find_last_not_of(' ') + 1);
  write(stream_, text + '\n');
}

void Printer::table(std::string_view indent, std::string_view alignment,
                    const std::vector<Line>& rows) const {
  std::vector<std::size_t> widths(alignment.size());
  for (const Line& row : rows)
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  for (const Line& row : rows) {
    Line spans{std::string(indent)};
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - width_of(row[column]), ' ');
      const bool right = alignment[column] == 'r';
      spans.insert(spans.end(), {right ? gap : "", row[column], right ? "  " : gap + "  "});
    }
    line(spans);
  }
}

ProgressBar::ProgressBar() : enabled_(is_terminal(stderr)), next_draw_(now() + (second / 5)) {}

ProgressBar::~ProgressBar() {
  if (drawn_) write(stderr, "\r\x1b[K");
}

void ProgressBar::notice(const Notice& notice) {
  if (notice.level == Notice::Level::debug) return;
  if (std::exchange(drawn_, false)) write(stderr, "\r\x1b[K");
  const Printer::Span time{timestamp_text(now()).substr(0, 19) + "Z ", Tone::faint};
  const Printer::Span level = notice.level == Notice::Level::error ? Printer::Span("error: ", Tone::bad)
                              : notice.level == Notice::Level::warning
                                  ? Printer::Span("warning: ", Tone::caution)
                                  : "";
  Printer(stderr).line({time, level, notice.message});
}

void ProgressBar::progress(std::string_view doing, std::string_view batch, std::uint64_t done,
                           std::uint64_t total) {
  if (!enabled_ || now() < next_draw_) return;
  next_draw_ = now() + (second / 10);
  constexpr std::size_t cells = 24;
  const std::uint64_t percent = total == 0 ? 100 : std::min(done, total) * 100 / total;
  std::string bar;
  for (std::size_t cell = 0; cell < cells; ++cell) bar += cell < percent * cells / 100 ? "█" : "░";
  // A line that wraps cannot be drawn over.
  winsize size{};
  const std::size_t columns =
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
  write(stderr,
        fmt::format("\r{:.{}}\x1b[K", fmt::format("{} {:3}% {} {}", bar, percent, doing, printable(batch)),
                    columns - 1));
  drawn_ = true;
}

}  // namespace elek::cli
