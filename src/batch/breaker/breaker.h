#pragma once

#include <optional>
#include <string>

#include "batch/judging/batch_judge.h"
#include "batch/merging/merged.h"
#include "ledger/batches.h"
#include "spec/pipeline.h"

namespace elek {

// Decides whether a batch is too wrong as a whole. It is asked
// at two points. A released batch is asked about too, and goes in whatever the answer.
class Breaker {
 public:
  virtual ~Breaker() = default;

  virtual std::optional<Hold> after_judging(const std::string& /*batch*/, const Judgement& /*judgement*/) {
    return std::nullopt;
  }

  virtual std::optional<Hold> after_merging(const std::string& batch, const Merged& merged) = 0;
};

// Whether a share is over its limit, and has enough rows to count.
bool exceeds(std::int64_t part, std::int64_t whole, double limit, std::int64_t min_rows);

// The same for rejected rows, of which a few are enough if they are most of all.
constexpr std::int64_t mostly_rejected_min = 5;
bool has_too_many_rejects(std::int64_t rejected, std::int64_t rows, const BreakerSettings& breaker);

// A release answers all that a hold has told, so that must be all there is to tell.
void add_reason(std::optional<Hold>& hold, std::optional<Hold> more);

// The hold that a batch with these counts has earned, if any. `replaceable` is the number of stored
// rows that it could have deleted.
std::optional<Hold> trip_breaker(const TableSettings& table, const std::string& batch, const Counts& counts,
                                 const ReasonTally& reasons, std::int64_t replaceable);

}  // namespace elek
