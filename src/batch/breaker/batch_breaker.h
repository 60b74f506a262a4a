#pragma once

#include "batch/breaker/breaker.h"

namespace elek {

// The usual breaker. It holds a batch that has too many rows rejected or deleted.
class BatchBreaker final : public Breaker {
 public:
  // One that `may_be_tiny` is not held merely because its few rows are all rejected. Rejects that the
  // quarantine has already do not count.
  explicit BatchBreaker(const TableSettings& table, bool may_be_tiny = false, bool repeats_rejects = false)
      : table_(table), may_be_tiny_(may_be_tiny), repeats_rejects_(repeats_rejects) {}

  std::optional<Hold> after_judging(const std::string& batch, const Judgement& judgement) override;
  std::optional<Hold> after_merging(const std::string& batch, const Merged& merged) override;

 private:
  [[nodiscard]] std::optional<Hold> judge_counts(const std::string& batch, Counts counts,
                                                 const ReasonTally& reasons, std::int64_t replaceable) const;

  const TableSettings& table_;
  bool may_be_tiny_;
  bool repeats_rejects_;
};

}  // namespace elek
