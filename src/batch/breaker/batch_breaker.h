#pragma once

#include "base/parallel.h"
#include "batch/breaker/breaker.h"
#include "batch/breaker/magnitudes.h"

namespace elek {

// The usual breaker. It holds a batch that has too many rows rejected or deleted, or in which a column
// changes its unit, as when cents are sent for dollars.
//
// The baseline is the recent batches. A released batch starts a level of its own, and a batch passes
// if it is like any level that is still among them.
class BatchBreaker final : public Breaker {
 public:
  // For a batch that `may_be_tiny`, `min_rows` holds even if every row is rejected. Rejects that the
  // quarantine has already do not count.
  BatchBreaker(const TableSettings& table, const Resources& resources, bool may_be_tiny = false,
               bool repeats_rejects = false)
      : table_(table),
        may_be_tiny_(may_be_tiny),
        repeats_rejects_(repeats_rejects),
        slots_(slots_for(resources.workers())) {}

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;

  std::optional<Hold> after_judging(const std::string& batch, const Judgement& judgement) override;
  // It also adds the batch to the baseline.
  std::optional<Hold> before_merging(LedgerPort& ledger, const ledger::Batch& batch) override;
  std::optional<Hold> after_merging(const std::string& batch, const Merged& merged) override;

 private:
  struct Observation {
    std::int64_t line;
    Value value;
    std::size_t bin;
  };
  struct Bin {
    std::int64_t count = 0;
    std::int64_t line = 0;  // of the first
    Value value;
  };
  [[nodiscard]] std::string describe(std::size_t index, const Magnitudes& now, const Magnitudes& usual) const;

  [[nodiscard]] std::optional<Hold> judge_counts(const std::string& batch, Counts counts,
                                                 const ReasonTally& reasons, std::int64_t replaceable) const;

  const TableSettings& table_;
  bool may_be_tiny_;
  bool repeats_rejects_;
  std::vector<std::vector<std::vector<Observation>>> slots_;
  std::vector<std::vector<Bin>> columns_;
};

}  // namespace elek
