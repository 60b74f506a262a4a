#pragma once

#include <optional>
#include <vector>

#include "batch/profile/inspection.h"

// The tests that an inspection makes. Each returns what it objects to, and teaches the profile the rest.
namespace elek {

// columns.cc
// Those that are `doubtful` are missing only if the batch turns out to wipe stored values.
std::vector<Surprise> find_missing_columns(const Inspection::Batch& batch, Profile& profile,
                                           std::map<std::size_t, Surprise>& doubtful);
Surprise describe_move(const Inspection::Batch& batch, std::size_t column, const Scale::Move& move,
                       std::string_view noun);

// spellings.cc
Doubts doubts_of(const Inspection::Batch& batch, const Profile::Habits& habits);
std::optional<Surprise> find_new_spelling(const Inspection::Batch& batch, Profile::Habits& habits,
                                          LedgerPort& ledger);

// deletions.cc
std::optional<Surprise> find_doubtful_deletion(const Inspection::Batch& batch, const Merged& merged,
                                               Profile& profile);

// copies.cc
std::optional<Surprise> find_exact_copy(const Inspection::Batch& batch, LedgerPort& ledger);
std::optional<Surprise> find_near_copy(const Inspection::Batch& batch, const Merged& merged, Profile& profile,
                                       LedgerPort& ledger);

// file_order.cc
struct Misorder {
  const ledger::Batch* rival;
  bool is_later;                     // than the rival, though it has lost to it; else the other way round
  std::optional<Surprise> question;  // unless their names leave no doubt
};
std::optional<Misorder> find_misorder(const ledger::Batch& file, const Merged& merged,
                                      ledger::BatchCache& batches);
// Puts the file on the other side of its rival.
void reorder(ledger::Batch& file, const Misorder& misorder, const Merged& merged,
             ledger::BatchCache& batches);

}  // namespace elek
