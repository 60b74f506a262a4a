#pragma once

#include <map>

#include <optional>
#include <vector>

#include "base/resources.h"
#include "judge/row_judge.h"
#include "merge/sort/repeats.h"

namespace elek {

// How far back the breaker and the metrics look on a stream.
constexpr std::int64_t recent_messages = 1000;

// The contract's metrics that have a threshold, measured over all the rows of one batch.
class BatchMetrics {
 public:
  // A stream's batches may be tiny, so there a share is taken over the rows before them too.
  struct Earlier {
    double rows_min = 0;  // below which a share says nothing
    double rows = 0;
    std::map<std::string, double> counts;  // by check
  };

  BatchMetrics(const TableContract& contract, const RowJudge& judge, const Resources& resources);

  // As in a ChunkSink.
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot);
  void consume(const Verdict& verdict, std::size_t slot);

  // What `work` found: a hash of each value that must not repeat, labelled with its check.
  [[nodiscard]] std::span<const RepeatFinder::Entry> candidates(std::size_t slot) const {
    return entries_[slot];
  }

  // One count for each tolerance, and then one for each check on repeats.
  std::vector<std::int64_t> counts();
  [[nodiscard]] std::vector<CheckResult> results(std::span<const std::int64_t> counts,
                                                 const std::string& table, const std::string& batch,
                                                 std::int64_t rows, Earlier* earlier) const;

 private:
  const TableContract& contract_;
  const RowJudge& row_judge_;
  std::size_t workers_;
  std::vector<std::int64_t> tolerated_;
  std::vector<RowLayout> repeat_keys_;
  std::optional<RepeatFinder> repeats_;
  std::vector<std::vector<RepeatFinder::Entry>> entries_;  // for each slot
};

}  // namespace elek
