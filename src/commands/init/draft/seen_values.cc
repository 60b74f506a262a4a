#include "commands/init/draft/seen_values.h"

#include <ranges>

#include "base/parallel.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

constexpr std::size_t words_max = 10;
constexpr std::size_t word_bytes_max = 40;

// A list that is enforced would repair the spaces and letter case by which its words differ.
bool are_plain_words(const std::set<std::string, std::less<>>& words) {
  std::set<std::string> folded;
  return std::ranges::all_of(words, [&](const std::string& word) {
    return !word.empty() && word.size() <= word_bytes_max && trim(word) == word && !word.contains('@') &&
           folded.insert(fold(word)).second;
  });
}

}  // namespace

SeenValues::SeenValues(const Draft& draft, const Resources& resources)
    : slots_(slots_for(resources.workers())) {
  for (const Draft::Property& property : draft.properties)
    now_.push_back(
        {property.column.type.kind == Kind::text && property.remark.empty() && property.derived.empty()});
  keep();
}

void SeenValues::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t /*worker*/) {
  slots_[slot] = {&chunk, &verdict};
}

void SeenValues::consume(std::size_t slot) {
  const auto [chunk, verdict] = slots_[slot];
  for (const auto [seen, cells] : std::views::zip(now_, chunk->columns)) {
    for (std::size_t row = 0; row < chunk->rows(); ++row) {
      if (verdict->rejected(row)) continue;
      const Value value = cells.values[row];
      seen.has_nulls = seen.has_nulls || value.is_null();
      if (value.is_null()) continue;
      ++seen.values;
      if (!seen.is_text || seen.words.size() > words_max) continue;
      const std::string_view word = value.text().substr(0, word_bytes_max + 1);
      if (seen.words.contains(word)) continue;
      seen.words.emplace(word);
      seen.last_new_word = seen.values;
    }
  }
}

void SeenValues::note_in(Draft& draft) const {
  for (const auto [property, seen] : std::views::zip(draft.properties, now_)) {
    property.is_always_filled = seen.values != 0 && !seen.has_nulls;
    // While new words still come, as in a sorted file, more will.
    if (seen.words.size() > 1 && seen.words.size() <= words_max &&
        seen.values >= 10 * std::ssize(seen.words) && 2 * seen.last_new_word <= seen.values &&
        are_plain_words(seen.words))
      property.words.assign(seen.words.begin(), seen.words.end());
  }
}

}  // namespace elek
