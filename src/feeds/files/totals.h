#pragma once

#include "batch/judging/batch_judge.h"
#include "merge/sort/repeats.h"
#include "spec/contract/manifest.h"

namespace elek {

// Counts and adds up a file's rows, rejected ones too, to be held against its manifest. A row that
// repeats another's key and content counts once, so that repeats cannot hide loss. Under `unnest` it counts
// records.
class Totals final : public ChunkSink {
 public:
  Totals(const RowLayout& layout, std::vector<Manifest::Sum> sums, bool counts_repeats,
         const Resources& resources);

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;

  // Without a sha256. Call it once.
  Manifest finish();
  [[nodiscard]] std::int64_t repeats() const { return repeats_; }
  // Cells of the summed columns.
  [[nodiscard]] std::int64_t unreadable() const { return unreadable_; }

 private:
  // An entry's content and label are the two halves of its value.
  struct Slot {
    std::vector<std::vector<RepeatFinder::Entry>>
        entries;  // for each sum; for the count alone if there is none
    std::int64_t unreadable = 0;
    std::optional<std::vector<std::uint64_t>> records;
  };

  const RowLayout& layout_;
  const Resources& resources_;
  bool drops_repeats_;
  Manifest found_;
  std::vector<Slot> slots_;
  std::vector<std::unique_ptr<RepeatFinder>> finders_;
  std::optional<RepeatFinder> records_;
  std::int64_t repeats_ = 0;
  std::int64_t unreadable_ = 0;
};

}  // namespace elek
