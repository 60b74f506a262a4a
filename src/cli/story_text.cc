#include "cli/story_text.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "results/report.h"

namespace elek::cli {
namespace {

Printer::Line line_for(const Story::Event& event) {
  std::string place = label_of(event.batch, event.sender);
  if (event.line) place = fmt::format("{}:{}{}", event.batch, *event.line, place.substr(event.batch.size()));
  const bool is_kept_out = event.fate == "quarantined" || event.fate == "conflict" ||
                           event.fate == "unverified" || event.fate == "halted";
  return {
      {event.at.substr(0, 16), Tone::faint}, place, {event.says, is_kept_out ? Tone::caution : Tone::plain}};
}

}  // namespace

void print_story(const Printer& out, const Story& story) {
  out.line({{story.summary, Tone::strong}});
  std::vector<Printer::Line> rows;
  rows.reserve(story.values.size());
  for (const auto& [column, value] : story.values) rows.push_back({{column, Tone::faint}, value});
  out.table("  ", "ll", rows);
  rows.clear();
  const auto are_repeats = [](const Story::Event& a, const Story::Event& b) {
    return a.fate == "duplicate" && b.fate == "duplicate";
  };
  for (const auto alike : std::views::chunk_by(story.events, are_repeats)) {
    if (alike.size() <= 3) {
      std::ranges::transform(alike, std::back_inserter(rows), line_for);
      continue;
    }
    rows.insert(rows.end(),
                {line_for(alike.front()),
                 {"", {fmt::format("and {} more", grouped(std::ssize(alike) - 2)), Tone::faint}, ""},
                 line_for(alike.back())});
  }
  if (!rows.empty()) out.line();
  out.table("  ", "lll", rows);
  out.line();
  for (const std::string& limit : story.limits) out.line({{limit, Tone::faint}});
}

}  // namespace elek::cli
