#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "base/observer.h"
#include "base/time/calendar.h"

namespace elek::cli {

enum class Tone : std::uint8_t { plain, strong, faint, good, caution, bad };

// Writes lines for people. Text passes through `printable`, so no value can steer the terminal.
class Printer {
 public:
  struct Span {
    Span(std::string text, Tone tone = Tone::plain) : text(std::move(text)), tone(tone) {}
    Span(const char* text, Tone tone = Tone::plain) : text(text), tone(tone) {}

    std::string text;
    Tone tone;
  };
  using Line = std::vector<Span>;

  // Colours only a terminal, and not if NO_COLOR is set.
  explicit Printer(std::FILE* stream);

  void line(const Line& spans = {}) const;
  // Lines up its columns. `alignment` has 'l' or 'r' for each.
  void table(std::string_view indent, std::string_view alignment, const std::vector<Line>& rows) const;

 private:
  std::FILE* stream_;
  bool coloured_;
};

// Standard error: notices, and a bar if it is a terminal and the work takes long enough to wait for.
class ProgressBar final : public Observer {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() override;

  void progress(std::string_view doing, std::string_view batch, std::uint64_t done,
                std::uint64_t total) override;
  void notice(const Notice& notice) override;

 private:
  bool enabled_;
  bool drawn_ = false;
  Micros next_draw_;
};

}  // namespace elek::cli
