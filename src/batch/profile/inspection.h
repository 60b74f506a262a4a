#pragma once

#include <optional>
#include <vector>

#include "batch/merging/merged.h"
#include "batch/profile/observations.h"
#include "batch/profile/profile.h"
#include "ledger/past/batch_cache.h"

namespace elek {

// The one place that holds a batch against its source's profile, under every `on_error`. A batch that passes
// teaches the profile, and one that a person releases also teaches it the answer.
class Inspection {
 public:
  struct Batch {
    const LoadedTable& table;
    ledger::Batch& entry;
    const Judgement& judgement;
    const Observations& observations;
  };
  // `released` is the hold that a person has overruled, or null. What that one did not tell of goes into
  // warnings.
  Inspection(Batch batch, const Hold* released) : batch_(batch), released_(released) {}

  // The spellings that have two readings from this sender.
  [[nodiscard]] Doubts doubts(const Profile& profile) const;
  std::optional<Hold> before_merging(LedgerPort& ledger, Profile& profile, bool has_new_digest);
  std::optional<Hold> after_merging(LedgerPort& ledger, Profile& profile, const Merged& merged,
                                    ledger::BatchCache& batches);

  // In place of both, for a batch that is reloaded. The new settings may have given its values another size.
  void take_as_usual(Profile& profile) const;

  // Has the merge count what it wipes in columns that the batch leaves empty, and measure what it changes.
  void direct(MergeScope& scope) const;

  bool has_moved_batch = false;  // to another place in the order of arrival, so that it must be merged again
  std::vector<std::string> warnings;

 private:
  enum class Verdict : std::uint8_t { holds, is_accepted, is_passed_over };
  Verdict weigh(Profile& profile, Surprise surprise);
  std::optional<Hold> conclude(Profile& profile);

  // False if they have moved.
  bool look_at_sizes(Profile& profile, Scale& scale, std::size_t column, const Magnitudes& sizes,
                     std::string_view noun);
  void learn_record_columns(Profile& profile) const;
  void look_at_scales(Profile& profile);
  void look_at_changes(Profile& profile, const Merged& merged);
  void look_at_order(Profile& profile, const Merged& merged, ledger::BatchCache& batches);

  Batch batch_;
  const Hold* released_;
  std::vector<Surprise> holding_;
  std::vector<Surprise> answered_;
  std::map<std::size_t, Surprise> emptied_;  // by slot
  std::map<std::size_t, Scale> unmoved_;     // by column, as they were before this batch
  int moves_ = 0;
};

}  // namespace elek
