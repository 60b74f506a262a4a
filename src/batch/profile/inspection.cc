#include "batch/profile/inspection.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "batch/profile/signs_of_change.h"

namespace elek {

Doubts Inspection::doubts(const Profile& profile) const { return doubts_of(batch_, profile.habits); }

Inspection::Verdict Inspection::weigh(Profile& profile, Surprise surprise) {
  if (batch_.table.settings.breaker.allows(surprise.sign) && surprise.sign != Sign::scale)
    return Verdict::is_passed_over;
  if (profile.accepts(surprise.sign, surprise.subject)) return Verdict::is_accepted;
  if (released_ == nullptr) {
    holding_.push_back(std::move(surprise));
    return Verdict::holds;
  }
  if (released_->cause != cause_of(surprise.sign) && !released_->message.contains(surprise.message)) {
    warnings.push_back(fmt::format("{}: {}", batch_.entry.name, surprise.message));
    return Verdict::is_passed_over;
  }
  // A scale keeps its own answers, and each bad or cut row is a question of its own.
  if (surprise.sign != Sign::scale && surprise.sign != Sign::unreadable_key && surprise.sign != Sign::cut_key)
    answered_.push_back(std::move(surprise));
  return Verdict::is_accepted;
}

std::optional<Hold> Inspection::conclude(Profile& profile) {
  for (const Surprise& surprise : answered_) profile.accept(surprise, batch_.entry.id);
  std::optional<Hold> hold = hold_for(std::exchange(holding_, {}), batch_.entry.name);
  if (hold) hold->evidence = batch_.judgement.reasons;
  return hold;
}

bool Inspection::look_at_sizes(Profile& profile, Scale& scale, std::size_t column, const Magnitudes& sizes,
                               std::string_view noun) {
  const TableSettings& table = batch_.table.settings;
  const bool is_named = std::ranges::contains(table.breaker.scale, column);
  const bool may_move_in_part = !is_named && table.breaker.allowed.contains(Sign::partial_scale) &&
                                table.subject.columns[column].type.kind == Kind::real;
  const auto move = scale.find_move(sizes, is_named);
  if (!move || (may_move_in_part && move->far.count() < 0.8 * move->of)) {
    scale.learn(sizes, batch_.entry.id);
    return true;
  }
  if (weigh(profile, describe_move(batch_, column, *move, noun)) == Verdict::is_accepted)
    scale.start_level(sizes, batch_.entry.id);
  return false;
}

void Inspection::look_at_scales(Profile& profile) {
  const TableSettings& table = batch_.table.settings;
  for (std::size_t column = 0; column < table.subject.columns.size(); ++column) {
    const std::vector<Magnitudes>& stretches = batch_.observations.columns[column].stretches;
    if (stretches.empty()) continue;
    Profile::Column& usual = profile.columns[to_lower(table.subject.columns[column].name)];
    if (stretches.size() == 1 && !usual.scale.levels.empty()) unmoved_[column].levels = usual.scale.levels;
    for (const Magnitudes& stretch : stretches) {
      if (look_at_sizes(profile, usual.scale, column, stretch, "value")) continue;
      unmoved_.erase(column);
      usual.scale_of_changes = {};
      if (released_ == nullptr) break;
    }
  }
}

// In a snapshot, or a file that grows, the rows that are stored already would hide the new ones.
void Inspection::look_at_changes(Profile& profile, const Merged& merged) {
  if (merged.counts[Fate::duplicate] + merged.counts[Fate::updated] == 0) return;
  for (auto& [column, before] : unmoved_) {
    const auto changes = merged.changes.find(batch_.table.layout.slot_of(column));
    if (changes == merged.changes.end() || changes->second.counts.empty() ||
        changes->second.count() > 0.8 * batch_.observations.columns[column].stretches[0].count())
      continue;
    Scale& scale =
        profile.columns[to_lower(batch_.table.settings.subject.columns[column].name)].scale_of_changes;
    if (scale.levels.empty()) scale = std::move(before);
    look_at_sizes(profile, scale, column, changes->second, "new value");
  }
}

void Inspection::learn_record_columns(Profile& profile) const {
  const std::vector<Column>& columns = batch_.table.settings.subject.columns;
  std::set<std::string> record_columns;
  for (std::size_t column = 0; column < columns.size(); ++column)
    if (batch_.judgement.of_records.contains(batch_.table.input.protection.in_contract(column)))
      record_columns.insert(to_lower(columns[column].name));
  if (!record_columns.empty() && !batch_.table.input.flattener->unnest().empty())
    profile.record_columns = std::move(record_columns);
}

void Inspection::take_as_usual(Profile& profile) const {
  learn_record_columns(profile);
  const TableSettings& table = batch_.table.settings;
  for (std::size_t column = 0; column < table.subject.columns.size(); ++column) {
    for (const Magnitudes& stretch : batch_.observations.columns[column].stretches) {
      Profile::Column& usual = profile.columns[to_lower(table.subject.columns[column].name)];
      if (!usual.scale.find_move(stretch, std::ranges::contains(table.breaker.scale, column))) continue;
      usual.scale.start_level(stretch, batch_.entry.id);
      usual.scale_of_changes = {};
    }
  }
}

std::optional<Hold> Inspection::before_merging(LedgerPort& ledger, Profile& profile, bool has_new_digest) {
  warnings.clear();
  emptied_.clear();
  unmoved_.clear();
  // The first part of a halted batch has been through this.
  if (batch_.entry.halted_at) return std::nullopt;
  learn_record_columns(profile);
  for (const Surprise& surprise : batch_.judgement.outline.surprises) weigh(profile, surprise);
  for (Surprise& surprise : find_missing_columns(batch_, profile, emptied_))
    weigh(profile, std::move(surprise));
  if (auto surprise = find_new_spelling(batch_, profile.habits, ledger)) weigh(profile, std::move(*surprise));
  look_at_scales(profile);
  if (auto surprise = has_new_digest ? std::nullopt : find_exact_copy(batch_, ledger))
    weigh(profile, std::move(*surprise));
  return conclude(profile);
}

void Inspection::direct(MergeScope& scope) const {
  for (const auto& [slot, surprise] : emptied_) scope.wiped[slot] = 0;
  for (const auto& [column, scale] : unmoved_) scope.measured.push_back(batch_.table.layout.slot_of(column));
}

void Inspection::look_at_order(Profile& profile, const Merged& merged, ledger::BatchCache& batches) {
  constexpr int moves_max = 4;  // others may be in the wrong order among themselves
  const std::optional<Misorder> misorder = find_misorder(batch_.entry, merged, batches);
  if (!misorder || (misorder->question && weigh(profile, *misorder->question) != Verdict::is_accepted))
    return;
  if (moves_++ == moves_max || batch_.entry.halted_at) {
    warnings.push_back(
        fmt::format("{} could not be put in its place beside {}; undo one of them, and send it again under a "
                    "name that sorts",
                    batch_.entry.name, misorder->rival->name));
    return;
  }
  reorder(batch_.entry, *misorder, merged, batches);
  has_moved_batch = true;
}

std::optional<Hold> Inspection::after_merging(LedgerPort& ledger, Profile& profile, const Merged& merged,
                                              ledger::BatchCache& batches) {
  has_moved_batch = false;
  look_at_order(profile, merged, batches);
  if (has_moved_batch) return std::nullopt;
  constexpr std::int64_t wiped_min = 10;
  for (const auto& [slot, wiped] : merged.wiped) {
    const Surprise& surprise = emptied_.at(slot);
    std::int64_t& so_far = profile.columns[surprise.subject].wiped;
    so_far += wiped;
    if (wiped != 0 && so_far >= wiped_min) weigh(profile, surprise);
  }
  look_at_changes(profile, merged);
  if (auto surprise = find_doubtful_deletion(batch_, merged, profile)) weigh(profile, std::move(*surprise));
  if (auto surprise = find_near_copy(batch_, merged, profile, ledger)) weigh(profile, std::move(*surprise));
  if (merged.deletes_a_cut_row)
    if (const ledger::Batch& cut = batches[batch_.entry.extras.mended_batch];
        cut.counts[Fate::updated] > (cut.extras.mended_batch != 0 ? 1 : 0))
      weigh(profile,
            {Sign::cut_key, fmt::format("its earlier version was cut off in line {}, and that row may have "
                                        "overwritten another; run elek undo {}, and then elek run",
                                        cut.extras.last_line, shell_word(cut.name))});
  return conclude(profile);
}

}  // namespace elek
