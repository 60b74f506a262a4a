#include "merge/fold.h"

#include <ranges>

namespace elek {

// Among rows of equal content, the stored one is always the one that would have been kept had all come in
// arrival order. So ignored columns, too, never depend on the order in which files were read.
Event::Outcome contest(OnChange on_change, bool has_equal_content, std::strong_ordering rank) {
  if (on_change == OnChange::conflict)
    return {has_equal_content ? Fate::duplicate : Fate::conflict, has_equal_content && rank < 0};
  return {has_equal_content ? Fate::duplicate : rank > 0 ? Fate::updated : Fate::stale, rank > 0};
}

Fold::Fold(const RowLayout& layout, std::span<const ColumnHistory> columns, MergePolicy policy,
           Origins origins)
    : layout(layout), policy(policy), origins(std::move(origins)), comparer_(layout, columns) {}

std::strong_ordering Fold::arrival(RowPlace place, RowPlace other) const {
  return place.batch == other.batch
             ? place.line <=> other.line
             : compare_arrival(origins(place.batch), place.line, origins(other.batch), other.line);
}

std::strong_ordering Fold::version(const StoredRow& row, const StoredRow& other,
                                   const MergePolicy& by) const {
  if (!by.version) return std::strong_ordering::equal;
  const std::size_t slot = layout.slot_of(*by.version);
  return layout.part(row.packed, slot) <=> layout.part(other.packed, slot);
}

std::strong_ordering Fold::rank(const StoredRow& row, const StoredRow& other, const MergePolicy& by) const {
  const std::strong_ordering versions = version(row, other, by);
  return versions != 0 ? versions : arrival({row.batch, row.line}, {other.batch, other.line});
}

bool Fold::beats(const StoredRow& row, const StoredRow& other, const MergePolicy& by) const {
  return contest(by.on_change, true, rank(row, other, by)).writes;
}

bool Fold::supersedes(const Write& write, const StoredRow& row) const {
  const Replace replace = write.policy.replace;
  const Origin& own = origins(write.batch_id);
  if (const std::int64_t cut = own.mended_batch;
      cut != 0 && row.batch == cut && row.line == origins(cut).last_line)
    return true;
  if (row.batch == write.batch_id) return false;
  // The file's earlier versions cannot be read again, and their rows must not keep the new reading out.
  if (replace == Replace::none)
    return own.is_reloaded && write.policy.on_change == OnChange::conflict && own.file_id != 0 &&
           origins(row.batch).file_id == own.file_id && row.batch < own.id;
  if (replace == Replace::file) return origins(row.batch).file_id == own.file_id;
  // A row that was there before elek is no sender's, unless there is only one.
  if (row.batch == 0 || !policy.is_shared) return !write.policy.is_shared;
  return origins(row.batch).source == own.source;
}

bool Fold::may_have_lost_its_lead(const StoredRow& before, const std::optional<StoredRow>& after) const {
  return keeps_offers && (!after || version(*after, before, policy) < 0);
}

bool Fold::has_same_values(std::string_view key, const StoredRow& row, const StoredRow& other) const {
  return comparer_.has_same_values({row.packed.substr(key.size()), other.packed.substr(key.size())});
}

RowComparer::Pair Fold::pair_of(const KeyState& state, const Event& event) const {
  const Origin& origin = origins(state.row->batch);
  // A row that can be updated gets its null members instead.
  const bool can_change =
      event.write->policy.on_change == OnChange::update || supersedes(*event.write, *state.row);
  return {event.row.packed.substr(state.key.size()), state.row->packed.substr(state.key.size()),
          origin.generation, origin.lacks_null_members && !can_change};
}

std::vector<Reason> Fold::differences(const KeyState& state, const Event& event) const {
  return comparer_.differences(pair_of(state, event));
}

// Only a row that has been kept back, a message of another partition, or another sender's row can.
bool Fold::precedes_a_deletion(const KeyState& state, const Event& event) const {
  const Write& write = *event.write;
  const bool comes_back = write.kind == Write::Kind::retry || write.kind == Write::Kind::overwrite;
  return state.deletion &&
         (comes_back || write.policy.is_shared || (!state.row && origins(write.batch_id).sent_at)) &&
         arrival(event.place(), *state.deletion) < 0;
}

Event::Outcome Fold::decide_row(const KeyState& state, const Event& event) const {
  const Write& write = *event.write;
  const bool is_outdated = event.standing == Event::Standing::outdated;
  if (precedes_a_deletion(state, event)) return {Fate::stale};
  if (!state.row) return {is_outdated ? Fate::stale : Fate::loaded, !is_outdated};

  const StoredRow& stored = *state.row;
  const bool is_identical = event.row.packed == stored.packed;
  const bool is_equal = is_identical || comparer_.has_equal_content(pair_of(state, event));
  if (is_outdated) return {is_equal ? Fate::duplicate : Fate::stale};
  if (supersedes(write, stored)) {
    const bool stays = event.kind == Event::Kind::repeat && is_identical &&
                       arrival(event.place(), {stored.batch, stored.line}) > 0;
    return {is_equal ? Fate::duplicate : Fate::updated, !stays};
  }
  Event::Outcome outcome = contest(write.policy.on_change, is_equal, rank(event.row, stored, write.policy));
  if (outcome.fate == Fate::conflict && write.kind == Write::Kind::overwrite) return {Fate::updated, true};
  outcome.is_by_arrival =
      !is_equal && outcome.fate != Fate::conflict && version(event.row, stored, write.policy) == 0;
  return outcome;
}

Event::Outcome Fold::decide(const KeyState& state, const Event& event) const {
  if (event.standing == Event::Standing::undone) return {};
  switch (event.kind) {
    case Event::Kind::put:
    case Event::Kind::repeat: return decide_row(state, event);
    case Event::Kind::deletion:
      if (!state.row) return {Fate::duplicate};
      if (arrival(event.place(), {state.row->batch, state.row->line}) < 0) return {Fate::stale};
      return {Fate::updated, true, true};
    case Event::Kind::absence: {
      const bool removes =
          state.row && event.standing == Event::Standing::counts && supersedes(*event.write, *state.row);
      return {.writes = removes, .deletes = removes};
    }
    case Event::Kind::overrule: return {.writes = event.row.packed != state.row.value_or(StoredRow{}).packed};
    default: return {};
  }
}

void Fold::note_offer(KeyState& state, const Event& event) const {
  const std::int64_t file =
      origins(event.kind == Event::Kind::overrule ? event.row.batch : event.write->batch_id).file_id;
  const auto is_own = [&](const StoredRow& row) { return origins(row.batch).file_id == file; };
  const bool is_accepted = event.is_row() && event.outcome.fate != Fate::conflict;
  std::erase_if(state.offers, [&](const StoredRow& offer) {
    return is_own(offer) && (offer.batch != event.write->batch_id || event.outcome.writes ||
                             (is_accepted && beats(event.row, offer, event.write->policy)));
  });
  if (!is_accepted || !state.row || is_own(*state.row)) return;
  if (event.outcome.writes) state.offers.push_back(*state.row);
  if (!event.outcome.writes && std::ranges::none_of(state.offers, is_own)) state.offers.push_back(event.row);
}

// A row stays on offer until its sender takes it back, any sender deletes the key, or a later row of its
// sender beats it.
void Fold::note_senders_offer(KeyState& state, const Event& event) const {
  const Write& write = *event.write;
  const auto place_of = [](const StoredRow& row) { return RowPlace{row.batch, row.line}; };
  if (event.kind == Event::Kind::deletion) {
    std::erase_if(state.offers,
                  [&](const StoredRow& offer) { return arrival(place_of(offer), event.place()) < 0; });
    return;
  }
  const auto outlasts = [&](const StoredRow& row, const StoredRow& other) {
    const Origin& own = origins(row.batch);
    const Origin& others = origins(other.batch);
    return own.source == others.source &&
           (write.policy.replace != Replace::file || own.file_id == others.file_id) &&
           beats(row, other, write.policy) &&
           (write.policy.on_change == OnChange::conflict || arrival(place_of(row), place_of(other)) > 0);
  };
  const bool is_accepted =
      event.is_row() && event.outcome.fate != Fate::conflict && !precedes_a_deletion(state, event);
  const auto is_ended = [&](const StoredRow& row) {
    return event.kind != Event::Kind::overrule &&
           (supersedes(write, row) || (is_accepted && outlasts(event.row, row)));
  };
  std::erase_if(state.offers, is_ended);
  if (!is_accepted || !state.row) return;
  if (event.outcome.writes) {
    if (!is_ended(*state.row)) state.offers.push_back(*state.row);
    return;
  }
  const auto outlasts_it = [&](const StoredRow& row) { return outlasts(row, event.row); };
  if (!outlasts_it(*state.row) && std::ranges::none_of(state.offers, outlasts_it))
    state.offers.push_back(event.row);
}

// Under `conflict`, a row that differs from the replaced one waits in quarantine.
void Fold::promote_offer(KeyState& state, const StoredRow& replaced, const MergePolicy& by) const {
  auto best = state.offers.end();
  for (auto offer = state.offers.begin(); offer != state.offers.end(); ++offer)
    if ((by.on_change == OnChange::update || has_same_values(state.key, *offer, replaced)) &&
        (best == state.offers.end() || beats(*offer, *best, by)))
      best = offer;
  if (best == state.offers.end() || (state.row && !beats(*best, *state.row, by))) return;
  if (state.row) return std::swap(*state.row, *best);
  state.row = *best;
  state.offers.erase(best);
}

void Fold::apply(KeyState& state, const Event& event) const {
  using enum Event::Kind;
  if (event.standing != Event::Standing::counts || event.kind == rejected || event.kind == erased) return;
  if (event.kind == deletion && (!state.deletion || arrival(event.place(), *state.deletion) > 0))
    state.deletion = event.place();
  if (keeps_offers) policy.is_shared ? note_senders_offer(state, event) : note_offer(state, event);
  if (event.outcome.writes || event.kind == overrule)
    state.row = event.row.packed.empty() ? std::nullopt : std::optional(event.row);
}

void Fold::step(KeyState& state, std::span<Event> events, std::size_t index) const {
  Event& event = events[index];
  event.outcome = {};
  if (event.write->kind != Write::Kind::load && (event.is_row() || event.kind == Event::Kind::deletion)) {
    const auto earlier = std::ranges::find_last_if(events.first(index), [&](const Event& other) {
      return other.outcome.fate && other.place() == event.place();
    });
    if (!earlier.empty() && earlier.front().outcome.fate != Fate::conflict) return;
    if (!earlier.empty()) earlier.front().outcome = {};
  }
  const std::optional<StoredRow> before = state.row;
  event.outcome = decide(state, event);
  apply(state, event);
  if (state.offers.empty() || event.standing != Event::Standing::counts) return;
  // A file's new version may have given the key up, or lowered its version.
  const bool ends_write = index + 1 == events.size() || events[index + 1].write != event.write;
  if (event.outcome.deletes && (event.kind == Event::Kind::absence || policy.is_shared)) {
    promote_offer(state, *before, event.write->policy);
    event.outcome.deletes = !state.row;
  } else if (ends_write && state.row && event.write->policy.version && event.kind != Event::Kind::overrule) {
    promote_offer(state, *state.row, event.write->policy);
  }
}

void Fold::leave_out(Past& past, const std::function<bool(std::int64_t)>& is_void) const {
  KeyState& first = past.first;
  std::erase_if(first.offers, [&](const StoredRow& offer) { return is_void(offer.batch); });
  if (first.deletion && is_void(first.deletion->batch)) first.deletion.reset();
  if (first.row && is_void(first.row->batch))
    promote_offer(first, *std::exchange(first.row, std::nullopt), policy);
  for (Event& event : past.events)
    if (event.kind == Event::Kind::overrule && !event.row.packed.empty() && is_void(event.row.batch))
      event.standing = Event::Standing::undone;
}

void Fold::reorder(std::span<Event> events, const Write& reordering) const {
  for (auto event = events.begin(); event != events.end(); ++event) {
    const Write& write = *event->write;
    if (write.id < reordering.first_refolded || write.id > reordering.id ||
        write.policy.replace == Replace::table)
      continue;
    const auto is_passed = [&](const Event& other) {
      return other.write->id < reordering.first_refolded &&
             (other.standing == Event::Standing::undone ||
              (other.kind != Event::Kind::overrule && arrival(other.place(), event->place()) > 0));
    };
    std::rotate(std::find_if_not(std::reverse_iterator(event), events.rend(), is_passed).base(), event,
                event + 1);
  }
}

KeyState Fold::run(Past& past) const {
  KeyState state = past.first;
  for (std::size_t index = 0; index < past.events.size(); ++index) step(state, past.events, index);
  return state;
}

}  // namespace elek
