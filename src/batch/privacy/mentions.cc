#include "batch/privacy/mentions.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "judge/forgotten/likeness.h"

namespace elek {
namespace {

std::string folded_plainly(std::string_view text) { return fold(plain_text(text)); }

bool is_mentioned(std::string_view folded, const std::string& word) {
  return word.starts_with('"') ? folded.contains(word) : has_word(folded, word);
}

bool has_any(std::string_view text, const std::set<std::string>& words) {
  const std::string folded = folded_plainly(text);
  return std::ranges::any_of(words, [&](const std::string& word) { return is_mentioned(folded, word); });
}

// Escapes and case change a word's length, so its bytes are found as the shortest part of the line that has
// it.
void erase_word(std::string& line, const std::string& word, bool needs_a_capital) {
  constexpr std::string_view mark = "(forgotten)";
  for (std::size_t from = 0;;) {
    const auto has_it = [&](std::size_t start, std::size_t end) {
      return is_mentioned(folded_plainly(std::string_view(line).substr(start, end - start)), word);
    };
    if (!has_it(from, line.size())) return;
    const std::size_t end = *std::ranges::partition_point(std::views::iota(from, line.size() + 1),
                                                          [&](std::size_t at) { return !has_it(from, at); });
    std::size_t start = end;
    while (start > from && !has_it(start, end)) --start;
    const bool stays = needs_a_capital && line.substr(start, end - start) == word;
    if (!stays) line.replace(start, end - start, mark);
    from = stays ? end : start + mark.size();
  }
}

}  // namespace

void Mentions::add_name(std::string_view text, bool is_whole) {
  const bool is_common = rarity_of(text) == Rarity::common;
  if (is_whole || !is_common) quoted_.insert(folded_plainly(in_quotes(text)));
  if (!is_common) names_.insert(folded_plainly(trim(text)));
  if (std::ranges::all_of(text, is_letter) && to_lower(text) != text) capitalized_.insert(to_lower(text));
}

void Mentions::add_value(std::string_view text) {
  constexpr std::size_t words_max = 200;
  if (trim(text).empty() || quoted_.size() >= words_max) return;
  quoted_.insert(folded_plainly(in_quotes(text)));
  if (rarity_of(text) != Rarity::common) values_.insert(folded_plainly(trim(text)));
}

void Mentions::add(const Mentions& more) {
  names_.insert(more.names_.begin(), more.names_.end());
  quoted_.insert(more.quoted_.begin(), more.quoted_.end());
  capitalized_.insert(more.capitalized_.begin(), more.capitalized_.end());
  values_.insert(more.values_.begin(), more.values_.end());
}

std::string Mentions::without(std::string text) const {
  const std::string folded = folded_plainly(text);
  for (const auto* words : {&quoted_, &names_})
    for (const std::string& word : *words)
      if (is_mentioned(folded, word)) erase_word(text, word, capitalized_.contains(word));
  return text;
}

bool Mentions::has_a_name(std::string_view text) const { return has_any(text, names_); }

bool Mentions::may_be_in(std::string_view record) const {
  return has_any(record, names_) || has_any(record, values_);
}

bool Mentions::is_a_name(std::string_view cell) const { return names_.contains(folded_plainly(trim(cell))); }

bool Mentions::has_an_address(std::string_view cell) const {
  const std::string folded = folded_plainly(cell);
  return std::ranges::any_of(names_, [&](const std::string& name) {
    return rarity_of(name) == Rarity::address && has_word(folded, name);
  });
}

bool Mentions::may_have_an_address(std::string_view text) const {
  const std::string folded = folded_plainly(text);
  return std::ranges::any_of(names_, [&](const std::string& name) {
    const std::size_t at = folded.find(name);
    return rarity_of(name) == Rarity::address && at != std::string::npos &&
           (at == 0 || !is_letter(folded[at - 1]));
  });
}

}  // namespace elek
