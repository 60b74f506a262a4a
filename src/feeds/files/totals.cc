#include "feeds/files/totals.h"
#include "base/parallel.h"

namespace elek {

namespace {

UInt128 value_in(const RepeatFinder::Entry& entry) { return (UInt128{entry.content} << 64U) | entry.label; }
void add(Int128& sum, UInt128 more) { sum = static_cast<Int128>(static_cast<UInt128>(sum) + more); }
}  // namespace

// Without a key, equal rows are different rows.
Totals::Totals(const RowLayout& layout, std::vector<Manifest::Sum> sums, bool counts_repeats,
               const Resources& resources)
    : layout_(layout),
      resources_(resources),
      drops_repeats_(!counts_repeats && !layout.keyless()),
      found_{.sums = std::move(sums)},
      slots_(slots_for(resources.workers())),
      finders_(std::max<std::size_t>(found_.sums.size(), 1)) {}

void Totals::begin() {
  found_.rows = unreadable_ = 0;
  records_.reset();
  for (Manifest::Sum& sum : found_.sums) sum.digits = 0;
  for (auto& finder : finders_)
    finder =
        drops_repeats_ ? std::make_unique<RepeatFinder>(resources_.sixteenths(1) / finders_.size()) : nullptr;
}

void Totals::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t /*worker*/) {
  Slot made{std::vector<std::vector<RepeatFinder::Entry>>(finders_.size())};
  const auto content = layout_.slots().first(layout_.key().size() + layout_.compared().size());
  Buffer packed;
  std::string spare;
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    RepeatFinder::Entry entry{};
    if (drops_repeats_ && verdict.rejected(row) && !verdict.deferred(row)) {
      entry = RepeatFinder::Entry::of(chunk.raw(row, spare), {}, 0);
    } else if (drops_repeats_) {
      char* start = packed.room(chunk.packed_size_max(row, content));
      entry = RepeatFinder::Entry::of({start, chunk.pack(start, row, content)}, {}, 0);
    }
    if (found_.sums.empty()) made.entries[0].push_back(entry);
    for (std::size_t index = 0; index < found_.sums.size(); ++index) {
      const std::size_t column = found_.sums[index].column;
      const Value value = verdict.malformed(row) ? Value::spoilt() : chunk.columns[column].values[row];
      made.unreadable += value.is_spoilt() ? 1 : 0;
      const auto digits = static_cast<UInt128>(
          value.is_null() ? 0 : summand(value, layout_.slots()[layout_.slot_of(column)].column.type));
      made.entries[index].push_back({entry.key_high, entry.key_low, static_cast<std::uint64_t>(digits >> 64U),
                                     static_cast<std::uint64_t>(digits)});
    }
  }
  made.records = chunk.records;
  slots_[slot] = std::move(made);
}

void Totals::consume(std::size_t slot) {
  const auto& [entries, unreadable, records] = slots_[slot];
  *found_.rows += records ? std::ssize(*records) : std::ssize(entries[0]);
  if (records && drops_repeats_) {
    if (!records_) records_.emplace(resources_.sixteenths(1));
    std::vector<RepeatFinder::Entry> hashes(records->size());
    std::ranges::transform(*records, hashes.begin(),
                           [](std::uint64_t hash) { return RepeatFinder::Entry{hash, hash}; });
    records_->add(hashes);
  }
  unreadable_ += unreadable;
  for (std::size_t index = 0; index < finders_.size(); ++index) {
    if (drops_repeats_) finders_[index]->add(entries[index]);
    if (found_.sums.empty()) continue;
    for (const RepeatFinder::Entry& entry : entries[index]) add(found_.sums[index].digits, value_in(entry));
  }
}

Manifest Totals::finish() {
  for (std::size_t index = 0; drops_repeats_ && index < finders_.size(); ++index) {
    finders_[index]->find(1, {}, [&](std::size_t, const RepeatFinder::Repeat& repeat) {
      if (index == 0 && !records_) ++repeats_;
      if (!found_.sums.empty()) add(found_.sums[index].digits, -value_in(repeat.entry));
    });
    finders_[index].reset();
  }
  if (records_) records_->find(1, {}, [&](std::size_t, const RepeatFinder::Repeat&) { ++repeats_; });
  *found_.rows -= repeats_;
  return found_;
}

}  // namespace elek
