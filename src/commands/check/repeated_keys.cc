#include "commands/check/repeated_keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/unicode.h"
#include "merge/fold.h"
#include "merge/sort/row_hashes.h"

namespace elek {

RepeatedKeys::RepeatedKeys(const RowLayout& layout, const Resources& resources)
    : layout_(layout),
      workers_(resources.workers()),
      finder_(resources.sixteenths(7)),
      entries_(slots_for(workers_)) {}

void RepeatedKeys::begin() { readings_.emplace_back(); }

void RepeatedKeys::accept(const std::string& name) { readings_.back() = name; }

void RepeatedKeys::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot,
                        std::size_t /*worker*/) {
  // Filled apart from its neighbours in memory, which other threads are filling.
  std::vector<RepeatFinder::Entry> entries = std::move(entries_[slot]);
  std::size_t kept = 0;
  if (!layout_.keyless()) hash_rows(chunk, layout_, entries);
  const std::uint64_t reading = (readings_.size() - 1) << line_bits;
  for (std::size_t row = 0; row < entries.size(); ++row) {
    entries[kept] = entries[row];
    entries[kept].label = reading | static_cast<std::uint64_t>(chunk.origins[row].line);
    kept += verdict.rejected(row) ? 0 : 1;
  }
  entries.resize(kept);
  entries_[slot] = std::move(entries);
}

void RepeatedKeys::consume(std::size_t slot) { finder_.add(entries_[slot]); }

void RepeatedKeys::settle(TableReport& result) {
  struct alignas(64) Found {
    std::int64_t duplicates = 0;
    std::int64_t conflicts = 0;
    std::pair<std::uint64_t, std::uint64_t> earliest{~0ULL,
                                                     0};  // conflict, and the row that it conflicts with
  };
  std::vector<Found> found(RepeatFinder::partitions);
  std::function<bool(std::uint64_t)> counts;
  if (std::ranges::contains(readings_, std::optional<std::string>()))
    counts = [&](std::uint64_t label) { return readings_[label >> line_bits].has_value(); };
  finder_.find(workers_, counts, [&](std::size_t partition, const RepeatFinder::Repeat& repeat) {
    Found& part = found[partition];
    const bool is_equal = repeat.entry.content == repeat.first.content;
    if (contest(OnChange::conflict, is_equal, std::strong_ordering::greater).fate == Fate::duplicate) {
      ++part.duplicates;
    } else if (part.conflicts++ == 0) {
      part.earliest = {repeat.entry.label, repeat.first.label};
    }
  });

  for (const Found& part : found) {
    result.counts[Fate::duplicate] += part.duplicates;
    result.counts[Fate::conflict] += part.conflicts;
    result.counts[Fate::loaded] -= part.duplicates + part.conflicts;
  }
  if (result.counts[Fate::conflict] == 0) return;
  const auto [conflict, first] = std::ranges::min(found, {}, &Found::earliest).earliest;
  const auto file_of = [&](std::uint64_t label) { return readings_[label >> line_bits].value_or(""); };
  result.reasons.add(
      {{"", "conflict",
        fmt::format("has the key of {}:{}, but other content", printable(file_of(first)), line_of(first))},
       file_of(conflict),
       line_of(conflict),
       result.counts[Fate::conflict]});
}

}  // namespace elek
