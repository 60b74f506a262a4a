#include "merge/history.h"

#include <map>
#include <ranges>

namespace elek {

bool History::is_in_order(std::int64_t batch) const {
  return !fold_.policy.is_shared && (fold_.policy.replace == Replace::table ||
                                     (fold_.policy.replace == Replace::file && !fold_.origins(batch).date));
}

// A dated file's new version is what it should have said. Each version of one without a date is true for its
// time.
bool History::mends(const Event& event) const {
  const Origin& origin = fold_.origins(event.write->batch_id);
  return (fold_.policy.is_shared ? event.write->policy : fold_.policy).replace != Replace::none &&
         origin.date && origin.version > 1 && event.write->kind != Write::Kind::overrule;
}

bool History::come_last(std::optional<StoredRow> before, std::span<const Event> events) const {
  for (const Event& event : events) {
    if (event.write->kind != Write::Kind::load || event.standing != Event::Standing::counts || mends(event))
      return false;
    if (!event.outcome.fate || event.outcome.fate == Fate::conflict || is_in_order(event.write->batch_id))
      continue;
    if (!before && event.is_row() && !event.outcome.writes) return false;
    if (before && (event.is_row() ? fold_.rank(event.row, *before, fold_.policy) < 0 : !event.outcome.writes))
      return false;
    if (event.outcome.writes) before = event.is_row() ? std::optional(event.row) : std::nullopt;
  }
  return !events.empty();
}

namespace {

bool takes_back_a_version(const MergePolicy& table, const Write& write) {
  return table.is_shared ? write.policy.replace != Replace::none : table.replace == Replace::file;
}

}  // namespace

std::vector<Event> History::accepted(Past& past, Write& before_all) const {
  using enum Event::Kind;
  std::vector<Event> taken;
  KeyState state = past.first;
  const auto start_from = [&](const std::optional<StoredRow>& row) {
    std::erase_if(taken, [&](const Event& event) {
      return !row || !event.is_row() || event.row.packed != row->packed ||
             fold_.arrival(event.place(), {row->batch, row->line}) < 0;
    });
    if (!row || !taken.empty()) return;
    before_all.batch_id = row->batch;
    taken.push_back({put, &before_all, *row, fold_.origins(row->batch).arrival});
  };
  bool has_started = false;
  for (std::size_t index = 0; index < past.events.size(); ++index) {
    if (past.events[index].write->id >= since_ && !std::exchange(has_started, true)) start_from(state.row);
    fold_.step(state, past.events, index);
    Event event = past.events[index];
    if (event.standing == Event::Standing::undone || (event.kind == overrule && !event.outcome.writes))
      continue;
    if (event.kind == rejected && event.standing == Event::Standing::counts && state.row &&
        !fold_.policy.is_shared) {
      const auto is_own = [&](const StoredRow& row) {
        return fold_.origins(row.batch).file_id == fold_.origins(event.write->batch_id).file_id;
      };
      const auto offer = std::ranges::find_if(state.offers, is_own);
      if (fold_.policy.replace == Replace::table || is_own(*state.row)) event.row = *state.row;
      if (offer != state.offers.end()) event.row = *offer;
    }
    // A conflict still says that its file's earlier version is no longer true.
    if (event.outcome.fate == Fate::conflict && takes_back_a_version(fold_.policy, *event.write))
      event = {absence, event.write, {}, event.arrival};
    const bool says_nothing = event.outcome.fate == Fate::conflict ||
                              (event.kind == rejected && event.standing != Event::Standing::counts) ||
                              ((event.is_row() || event.kind == deletion) && !event.outcome.fate);
    if (says_nothing || (event.kind == rejected && event.write->policy.replace == Replace::none)) continue;
    event.standing = Event::Standing::counts;
    taken.push_back(event);
  }
  if (!has_started) start_from(state.row);
  return taken;
}

void History::put_on_time(std::vector<Event>& events) const {
  using enum Event::Kind;
  std::map<std::int64_t, std::int64_t> last_versions;  // by file
  std::map<std::int64_t, bool> has_a_row;              // by batch
  for (const Event& event : events) {
    if (event.kind == rejected) has_a_row.emplace(event.write->batch_id, false);
    if (!mends(event)) continue;
    std::int64_t& last = last_versions[fold_.origins(event.write->batch_id).file_id];
    last = std::max(last, event.write->batch_id);
  }
  for (const Event& event : has_a_row.empty() ? std::span<Event>() : events)
    has_a_row[event.write->batch_id] |= event.is_row();
  const bool is_snapshot = fold_.policy.replace == Replace::table;
  const bool in_loading_order = !is_snapshot && is_in_order(events.back().write->batch_id);
  // What a mended file said before was never true. A rejected line matters only where it has kept a row from
  // being deleted, and then stands for that row.
  std::erase_if(events, [&](const Event& event) {
    const auto last = last_versions.find(fold_.origins(event.write->batch_id).file_id);
    if (last != last_versions.end() && last->second > event.write->batch_id) return true;
    if (event.kind == absence)
      return !is_in_order(event.write->batch_id) && event.write->policy.replace == Replace::file;
    return event.kind == rejected && (has_a_row[event.write->batch_id] || in_loading_order ||
                                      (!is_snapshot && event.row.packed.empty()));
  });
  for (Event& event : events)
    if (event.kind == rejected || event.kind == erased)
      event.kind = is_snapshot || event.kind == erased ? overrule : put;
  if (!in_loading_order) sort_by_time(events);
}

// A mended file takes back what it had said, unless its line for the key is rejected.
void History::put_senders_on_time(std::vector<Event>& events) const {
  using enum Event::Kind;
  std::erase_if(events, [](const Event& event) { return event.kind == rejected; });
  std::map<std::int64_t, std::int64_t> last_versions;  // by file
  for (const Event& event : events)
    if (std::int64_t& last = last_versions[fold_.origins(event.write->batch_id).file_id]; mends(event))
      last = std::max(last, event.write->batch_id);
  std::erase_if(events, [&](const Event& event) {
    return last_versions[fold_.origins(event.write->batch_id).file_id] > event.write->batch_id ||
           (event.kind == absence && mends(event) && event.write->policy.replace == Replace::file);
  });
  for (Event& event : events)
    if (event.kind == erased) event.kind = overrule;
  sort_by_time(events);
}

// In the order of their arrival, with an overrule after the batch that it followed.
void History::sort_by_time(std::vector<Event>& events) const {
  const auto place = [](const Event& event) {
    return RowPlace{event.write->batch_id, event.write->kind == Write::Kind::overrule
                                               ? std::numeric_limits<std::int64_t>::max()
                                               : event.row.line};
  };
  std::ranges::stable_sort(
      events, [&](const Event& a, const Event& b) { return fold_.arrival(place(a), place(b)) < 0; });
  if (!fold_.policy.version) return;
  // A snapshot's row takes the last one's place by right.
  const auto goes_by_version = [&](const Event& event) {
    return event.is_row() && (fold_.policy.is_shared ? event.write->policy.replace == Replace::none ||
                                                           (event.write->policy.replace == Replace::file &&
                                                            fold_.origins(event.write->batch_id).date)
                                                     : fold_.policy.replace != Replace::table);
  };
  // A deletion ends all that arrived before it, whatever its version.
  for (auto rows : std::views::chunk_by(
           events, [&](const Event& a, const Event& b) { return goes_by_version(a) && goes_by_version(b); }))
    std::ranges::stable_sort(
        rows, [&](const Event& a, const Event& b) { return fold_.version(a.row, b.row, fold_.policy) < 0; });
}

void History::add(std::vector<Version>& versions, std::string_view key, const StoredRow& row,
                  std::int64_t batch, Micros arrival) const {
  if (window_) arrival = window_->zone.instants(arrival).earlier;
  if (row.packed.empty()) {
    if (!versions.empty() && !versions.back().to)
      versions.back().to = std::max(versions.back().from, arrival);
    return;
  }
  Micros from = arrival;
  if (const auto column = fold_.policy.version) {
    const std::size_t slot = fold_.layout.slot_of(*column);
    const Kind kind = fold_.layout.slots()[slot].column.type.kind;
    if (const Value version = fold_.layout.value(row.packed, slot);
        !version.is_null() && (kind == Kind::date || kind == Kind::timestamp))
      from = version.integer() * (kind == Kind::date ? day : 1);
  }
  // Another sender's older row may get the key back.
  const bool returns = fold_.policy.is_shared && !versions.empty() && from < versions.back().from;
  if (!versions.empty() && (versions.back().to || is_in_order(batch) || returns))
    if (const Micros floor = versions.back().to.value_or(versions.back().from); from <= floor)
      from = std::max(floor, arrival);
  // Returns whether the last version has this content, and goes on.
  const auto continues = [&] {
    if (versions.empty() || versions.back().to.value_or(from) < from ||
        !fold_.has_same_values(key, row, versions.back().row))
      return false;
    versions.back().to.reset();
    return true;
  };
  if (continues()) return;
  // One that is replaced as soon as it starts was never true.
  while (!versions.empty() && versions.back().from >= from) versions.pop_back();
  if (!versions.empty() && versions.back().to >= from) versions.back().to = from;
  if (continues()) return;
  if (!versions.empty() && !versions.back().to) versions.back().to = from;
  versions.push_back({row, from});
}

std::vector<Version> History::versions_of(Past& past) const {
  Write before_all{.policy = fold_.policy};
  std::vector<Event> events = accepted(past, before_all);
  if (!events.empty()) fold_.policy.is_shared ? put_senders_on_time(events) : put_on_time(events);
  std::vector<Version> versions;
  KeyState state{past.first.key};
  Event last{.write = &before_all};
  for (std::size_t index = 0; index < events.size(); ++index) {
    const std::optional<StoredRow> before = state.row;
    fold_.step(state, events, index);
    last = events[index];
    if (state.row != before)
      add(versions, state.key, state.row.value_or(StoredRow{}), last.write->batch_id, last.arrival);
  }
  // Conflicts, and rules that refuse a returning row, depend on the order of loading.
  if (events.empty() && past.now) last.arrival = fold_.origins(past.now->batch).arrival;
  if (past.now.has_value() != state.row.has_value() ||
      (past.now && !fold_.has_same_values(state.key, *past.now, *state.row)))
    add(versions, state.key, past.now.value_or(StoredRow{}), last.write->batch_id, last.arrival);
  return versions;
}

}  // namespace elek
