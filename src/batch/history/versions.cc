#include "batch/history/versions.h"

#include <ranges>

namespace elek {

std::string_view VersionFinder::version_of(const SeenRow& seen) const {
  return policy_.version && !seen.is_deletion
             ? table_.layout.part(seen.row, table_.layout.slot_of(*policy_.version))
             : "";
}

Micros VersionFinder::time_of(const SeenRow& seen) const {
  const Kind kind =
      policy_.version ? table_.settings.subject.columns[*policy_.version].type.kind : Kind::text;
  if (kind != Kind::date && kind != Kind::timestamp) return seen.arrived;
  const Value version = table_.layout.value(seen.row, table_.layout.slot_of(*policy_.version));
  return version.is_null() ? seen.arrived : version.integer() * (kind == Kind::date ? day : 1);
}

bool VersionFinder::loses_to(const SeenRow& a, const SeenRow& b) {
  std::strong_ordering order = version_of(a) <=> version_of(b);
  if (order == 0 && a.batch != b.batch) order = compare_arrival(batches_[a.batch], batches_[b.batch]);
  if (order == 0) order = a.line <=> b.line;
  return policy_.on_change == OnChange::update ? order < 0 : order > 0;
}

void VersionFinder::sort(std::vector<SeenRow>& sightings) {
  if (sightings.size() < 2) return;
  std::ranges::stable_sort(sightings, [&](const SeenRow& a, const SeenRow& b) {
    if (a.batch != b.batch) return compare_arrival(batches_[a.batch], batches_[b.batch]) < 0;
    return policy_.replace == Replace::none || a.line <= 0 || b.line <= 0 ? a.line < b.line : loses_to(a, b);
  });
}

SeenRow* VersionFinder::last_up_to(const ledger::Batch& batch, std::vector<SeenRow>& sightings) {
  sort(sightings);
  const auto after = std::ranges::partition_point(
      sightings, [&](const SeenRow& seen) { return compare_arrival(batches_[seen.batch], batch) <= 0; });
  return after != sightings.begin() ? &*std::prev(after) : nullptr;
}

bool VersionFinder::counts(const ledger::Batch& batch) {
  if (batch.is_undone()) return false;
  if (!batch.file_date || policy_.replace == Replace::none) return true;
  return std::ranges::none_of(batches_.versions_of(batch.file_id), [&](const ledger::Batch* other) {
    return other->is_committed() && other->id > batch.id;
  });
}

std::span<const ledger::Batch* const> VersionFinder::snapshots_after(const ledger::Batch& batch) {
  const auto all = batches_.in_arrival_order();
  return {std::ranges::partition_point(
              all, [&](const ledger::Batch* other) { return compare_arrival(*other, batch) <= 0; }),
          all.end()};
}

std::vector<SeenRow> VersionFinder::by_snapshots(std::span<const SeenRow> sightings) {
  std::vector<SeenRow> states;
  for (const SeenRow& seen : sightings) {
    const SeenRow* next = &seen != &sightings.back() ? &seen + 1 : nullptr;
    if (seen.says_nothing()) continue;
    if (counts(batches_[seen.batch])) {
      states.push_back(seen);
    } else if (next == nullptr || next->batch != seen.batch) {
      // What it said stands for later snapshots that had nothing to add.
      const auto later = snapshots_after(batches_[seen.batch]);
      const auto heir =
          std::ranges::find_if(later, [&](const ledger::Batch* batch) { return counts(*batch); });
      if (heir != later.end() && (next == nullptr || compare_arrival(**heir, batches_[next->batch]) < 0))
        states.push_back(
            {{(*heir)->id, seen.line, table_.instant((*heir)->arrival), seen.is_deletion}, seen.row});
    }
  }
  return states;
}

// Each version of a file without a date is true for its time.
std::vector<SeenRow> VersionFinder::by_rewritten_files(std::span<const SeenRow> sightings) {
  std::map<std::int64_t, const SeenRow*> said;  // by batch
  std::set<std::int64_t> files;
  for (const SeenRow& seen : sightings) {
    said[seen.batch] = &seen;
    files.insert(batches_[seen.batch].file_id);
  }
  for (const std::int64_t file : files)
    for (const ledger::Batch* version : batches_.versions_of(file))
      if (version->is_committed()) said.emplace(version->id, nullptr);
  std::map<std::int64_t, SeenRow> offers;  // by file
  std::vector<SeenRow> states;
  for (const auto [id, seen] : said) {
    const ledger::Batch& batch = batches_[id];
    if (batch.is_undone()) continue;
    offers.erase(batch.file_id);
    if (seen != nullptr && !seen->is_deletion) offers.emplace(batch.file_id, *seen);
    const auto rows = std::views::values(offers);
    states.push_back(offers.empty()
                         ? SeenRow{{id, 0, 0, true}}
                         : *std::ranges::max_element(rows, std::bind_front(&VersionFinder::loses_to, this)));
    states.back().arrived = table_.instant(batch.arrival);
  }
  return states;
}

// A deletion ends all that arrived before it, whatever its version.
std::vector<SeenRow> VersionFinder::by_version(std::span<const SeenRow> sightings) {
  std::vector<SeenRow> states;
  std::ranges::copy_if(sightings, std::back_inserter(states),
                       [&](const SeenRow& seen) { return counts(batches_[seen.batch]); });
  for (auto start = states.begin(); start != states.end();) {
    const auto end = std::find_if(start, states.end(), [](const SeenRow& seen) { return seen.is_deletion; });
    std::stable_sort(start, end, std::bind_front(&VersionFinder::loses_to, this));
    start = end != states.end() ? std::next(end) : end;
  }
  return states;
}

// With `is_in_order`, the state follows the last one in time, whatever its version says.
void VersionFinder::add_state(std::string_view key, const SeenRow& state, bool is_in_order,
                              std::vector<Version>& versions) {
  if (state.is_deletion) {
    if (!versions.empty() && !versions.back().to)
      versions.back().to = std::max(versions.back().from, state.arrived);
    return;
  }
  // Returns whether the last version has this content, and goes on.
  const auto continues = [&](Micros from) {
    if (versions.empty() || versions.back().to.value_or(from) < from) return false;
    Version& last = versions.back();
    if (!comparer_
             .compare({state.row.substr(key.size()), last.row.packed.substr(key.size()),
                       batches_[last.row.batch].generation})
             .equal_content)
      return false;
    if (!has_same_values(key, state.row, last.row.packed))
      last.row = {state.row, state.batch, state.line};  // it has a column more
    last.to.reset();
    return true;
  };
  Micros from = time_of(state);
  if (!versions.empty() && (versions.back().to || is_in_order))
    if (const Micros floor = versions.back().to.value_or(versions.back().from); from <= floor)
      from = std::max(floor, state.arrived);
  if (continues(from)) return;
  // One that is replaced as soon as it starts was never true.
  while (!versions.empty() && versions.back().from >= from) versions.pop_back();
  if (!versions.empty() && versions.back().to >= from) versions.back().to = from;
  if (continues(from)) return;
  if (!versions.empty() && !versions.back().to) versions.back().to = from;
  versions.push_back({{state.row, state.batch, state.line}, from});
}

std::vector<Version> VersionFinder::versions_of(std::string_view key, std::vector<SeenRow>& sightings) {
  std::vector<Version> versions;
  if (policy_.replace != Replace::table) std::erase_if(sightings, std::mem_fn(&SeenRow::says_nothing));
  if (sightings.empty()) return versions;
  sort(sightings);
  const bool is_rewritten = policy_.replace == Replace::file && !batches_[sightings.back().batch].file_date;
  const bool is_snapshot = policy_.replace == Replace::table;
  for (const SeenRow& state : is_snapshot    ? by_snapshots(sightings)
                              : is_rewritten ? by_rewritten_files(sightings)
                                             : by_version(sightings))
    add_state(key, state, is_snapshot || is_rewritten, versions);
  return versions;
}

}  // namespace elek
