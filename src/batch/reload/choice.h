// Which of a sender's batches a reload reads again.
#pragma once

#include "batch/writing/source.h"

namespace elek {

// Why a batch stays as it is.
enum class Obstacle : std::uint8_t { gone, earlier_version, halted, mended_by_hand, before_a_snapshot };
constexpr std::array obstacle_words{"it is gone, or has changed", "a later version has taken its place",
                                    "it was halted", "it was mended by hand, which cannot be repeated",
                                    "the last snapshot is not read again"};

struct ReloadChoice {
  std::vector<ledger::Batch> batches;  // in the order of their arrival
  std::map<std::int64_t, Obstacle> left;
  std::optional<ledger::Batch> last_unread;  // to arrive, of all that are merged
};

// `is_there` asks the source.
ReloadChoice choose_reloaded(Transaction& transaction, const LoadedTable& sender, const Interval& interval,
                             const std::function<bool(const ledger::Batch&)>& is_there);

}  // namespace elek
