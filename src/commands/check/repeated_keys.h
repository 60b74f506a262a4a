#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "batch/judging/batch_judge.h"
#include "merge/sort/repeats.h"

namespace elek {

// Tells first rows from duplicates and conflicts across many files, without a store. It keeps a
// hash of each key and content, and nothing else of the rows.
class RepeatedKeys final : public ChunkSink {
 public:
  RepeatedKeys(const RowLayout& layout, const Resources& resources);

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;
  // Lets the rows since `begin` count. Those of a held file never do.
  void accept(const std::string& name);

  // Moves the repeats among the accepted rows from `loaded` to their own fates.
  void settle(TableReport& result);

 private:
  // A row's label is the number of its reading, then its line.
  static constexpr unsigned line_bits = 40;
  static std::int64_t line_of(std::uint64_t label) {
    return static_cast<std::int64_t>(label % (1ULL << line_bits));
  }

  const RowLayout& layout_;
  std::size_t workers_;
  RepeatFinder finder_;
  std::vector<std::vector<RepeatFinder::Entry>> entries_;  // for each slot
  std::vector<std::optional<std::string>> readings_;       // the name of each that was accepted
};

}  // namespace elek
