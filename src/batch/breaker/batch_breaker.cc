#include "batch/breaker/batch_breaker.h"

#include <algorithm>

namespace elek {

std::optional<Hold> BatchBreaker::judge_counts(const std::string& batch, Counts counts,
                                               const ReasonTally& reasons, std::int64_t replaceable) const {
  if (may_be_tiny_ && counts.rejected() < std::min(table_.breaker.min_rows, mostly_rejected_min))
    counts.received = 0;
  return trip_breaker(table_, batch, counts, reasons, replaceable);
}

// Conflicts can only add to the rejects, so a batch that fails here needs no merge.
std::optional<Hold> BatchBreaker::after_judging(const std::string& batch, const Judgement& judgement) {
  if (repeats_rejects_) return std::nullopt;
  Counts so_far{.received = judgement.received};
  so_far[Fate::quarantined] = judgement.quarantined;
  return judge_counts(batch, so_far, judgement.reasons, 0);
}

std::optional<Hold> BatchBreaker::after_merging(const std::string& batch, const Merged& merged) {
  Counts counts = merged.counts;
  counts.received -= merged.known_rejects + merged.swept;
  counts[Fate::quarantined] -= merged.known_rejects;
  return judge_counts(batch, counts, merged.reasons, merged.replaceable);
}

}  // namespace elek
