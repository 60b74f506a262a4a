#include "commands/answers/narrator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "types/line.h"

namespace elek {
namespace {

std::string what_became_of(const ledger::Entry& entry) {
  const std::string edit =
      entry.fixed_by.empty() ? "" : fmt::format("{} edited {}, and ", entry.fixed_by, entry.fixed_columns);
  if (entry.state == "open") return fmt::format("{}it waits as entry {}", edit, entry.id);
  if (entry.state == "replayed") return edit + "it was judged again";
  return entry.state == "superseded" ? "a later batch has taken its place" : "";
}

}  // namespace

std::string Narrator::place_of(const StoredRow& row) {
  const ledger::Batch& batch = log_.batches[row.batch];
  if (batch.id == 0) return "outside elek";
  const std::string name = label_of(batch.name, batch.sender);
  return batch.lines_repeat
             ? name
             : fmt::format("{} {} of {}", traits_of(batch.kind).row_place, record_line(row.line), name);
}

Story::Event Narrator::event_at(RowPlace place, std::string_view fate, std::string says) {
  const ledger::Batch& batch = log_.batches[place.batch];
  return {.sender = batch.sender,
          .batch = batch.name,
          .version = batch.version,
          .line = place.line != 0 || batch.kind == BatchKind::range ? std::optional(record_line(place.line))
                                                                    : std::nullopt,
          .fate = std::string(fate),
          .state = batch.state,
          .says = std::move(says)};
}

std::string Narrator::decision_on(std::int64_t batch, std::string_view action, std::string_view done) {
  const std::vector<ledger::Decision> all = ledger::decisions_on(log_.transaction, log_.batches[batch]);
  const auto last = std::ranges::find_last(all, action, &ledger::Decision::action);
  return last.empty() ? std::string(done)
                      : fmt::format("{} by {}: {}", done, last.front().who, last.front().why);
}

std::string Narrator::compare(std::string_view before, std::string_view after, Story::Event& told) const {
  const RowLayout& layout = table_.layout;
  std::vector<std::string> changes;
  for (const auto [index, column] : std::views::enumerate(table_.settings.subject.columns)) {
    const std::size_t slot = layout.slot_of(static_cast<std::size_t>(index));
    if (layout.part(before, slot) == layout.part(after, slot)) continue;
    told.changed.push_back(column.name);
    changes.push_back(column.is_secret() ? column.name
                                         : fmt::format("{} from {} to {}", column.name,
                                                       shown(layout.value(before, slot), column),
                                                       shown(layout.value(after, slot), column)));
  }
  return fmt::to_string(fmt::join(changes, ", "));
}

void Narrator::tell_of_row(const Event& event, const KeyState& before, Story::Event& told) {
  const std::string changes = before.row ? compare(before.row->packed, event.row.packed, told) : "";
  switch (*event.outcome.fate) {
    case Fate::updated: told.says = "updated " + changes; break;
    case Fate::duplicate: told.says = "came again unchanged"; break;
    case Fate::conflict:
      told.says = fmt::format("in conflict with {}, as it would change {}", place_of(*before.row), changes);
      break;
    case Fate::stale:
      told.changed.clear();
      told.says = event.standing == Event::Standing::outdated
                      ? "stale, as a later batch had replaced this one"
                  : !before.row || (before.deletion && log_.fold.arrival(event.place(), *before.deletion) < 0)
                      ? "stale, as the key was deleted later"
                      : fmt::format("stale, as {} {}", place_of(*before.row),
                                    log_.fold.version(event.row, *before.row, event.write->policy) != 0
                                        ? "has a higher version"
                                        : "counts as later");
      break;
    default: told.says = "loaded";
  }
}

Story::Event Narrator::overruled(const KeyState& before, const KeyState& after) const {
  Story::Event told{.fate = after.row ? "changed" : "deleted"};
  const std::string changes =
      before.row && after.row ? ": " + compare(before.row->packed, after.row->packed, told) : "";
  told.says = fmt::format("{} by a migration, or by hand{}", told.fate, changes);
  return told;
}

void Narrator::tell(const Event& event, const KeyState& before, const KeyState& after) {
  using enum Event::Kind;
  const Write& write = *event.write;
  const Event::Outcome& outcome = event.outcome;
  Story::Event told = event_at(event.place(), outcome.fate ? name_of(*outcome.fate) : "", "");
  const bool is_retry = write.kind == Write::Kind::retry || write.kind == Write::Kind::overwrite;
  if (event.is_row()) told.row = table_.layout.to_json(event.row.packed, true);
  if (event.kind == repeat && !outcome.writes) told.line.reset();
  if (event.kind == overrule) {
    if (!outcome.writes) return;
    told = overruled(before, after);
  } else if (event.standing == Event::Standing::undone) {
    if (told.state != "undone" || is_retry || (!event.is_row() && event.kind != deletion)) return;
    told.fate = name_of(Fate::halted);
    told.says = decision_on(write.batch_id, "undo",
                            event.is_row() ? "came, and was undone" : "deleted, and that was undone");
  } else if (outcome.writes && !event.is_row()) {
    told.fate = "deleted";
    told.says = event.kind == absence ? "deleted, as this batch lacks the key" : "deleted";
    if (after.row) told.says += ", and " + place_of(*after.row) + " took its place";
  } else if (event.kind == deletion && outcome.fate) {
    told.says = before.row ? "a deletion that is older than the row, and so stale"
                           : "a deletion, with no row to delete";
  } else if (event.is_row() && outcome.fate) {
    tell_of_row(event, before, told);
  } else if (event.kind == rejected && !is_retry) {
    told.fate = name_of(Fate::quarantined);
    told.says = "rejected";
  } else {
    return;
  }
  if (is_retry) told.says = "came back from quarantine: " + told.says;
  if (told.state == "committed" && log_.batches[write.batch_id].extras.reloaded_batch != 0)
    told.says += " (reloaded)";
  told.at = timestamp_text(write.logged_at);
  told_.push_back({event.place(), is_retry, std::move(told)});
}

void Narrator::tell(Past& past) {
  if (const auto& row = past.first.row) {
    Story::Event told =
        event_at({row->batch, row->line}, name_of(Fate::loaded),
                 row->batch != 0 ? "brought the row, as far back as elek can see" : "was there before elek");
    told.row = table_.layout.to_json(row->packed, true);
    insert({row->batch, row->line}, std::move(told));
  } else if (const auto place = past.first.deletion) {
    insert(*place, event_at(*place, "deleted", "deleted"));
  }
  KeyState state = past.first;
  for (std::size_t index = 0; index < past.events.size(); ++index) {
    const KeyState before = state;
    log_.fold.step(state, past.events, index);
    tell(past.events[index], before, state);
  }
}

void Narrator::insert(RowPlace place, Story::Event event) {
  if (place.batch != 0) event.at = ledger::recorded_at(log_.transaction, place.batch);
  const auto later = std::ranges::find_if(told_, [&](const Told& told) {
    return told.place.batch == place.batch ? told.is_retry || told.place.line > place.line
                                           : told.place.batch > place.batch;
  });
  told_.insert(later, {place, false, std::move(event)});
}

void Narrator::tell_of_entry(std::int64_t id, bool is_sure) {
  RowPlace place{};
  Story::Event own;
  ledger::select_entry(log_.transaction, id, [&](const ledger::Entry& entry) {
    place = {entry.batch_id, entry.line};
    own = {.fate = std::string(name_of(entry.fate)),
           .state = std::string(entry.state),
           .reasons = reasons_from_json(table_.input.masking.of_reasons(entry.reasons)),
           .says = what_became_of(entry)};
  });
  if (own.state == "discarded")
    own.says = decision_on(place.batch, "discard from quarantine", "it was given up");
  if (own.state == "undone") own.says = decision_on(place.batch, "undo", "its batch was undone");
  const auto is_it = [&](const Told& told) { return told.place == place && !told.is_retry; };
  if (std::ranges::none_of(told_, is_it)) insert(place, event_at(place, own.fate, ""));
  Story::Event& told = std::ranges::find_if(told_, is_it)->event;
  // An undo has settled this conflict.
  if (told.fate != own.fate && own.state == "replayed" && told.says != "rejected") return;
  if (told.fate != name_of(Fate::conflict) || told.says.empty())
    told.says =
        fmt::format("{}{} ({})", is_sure ? "" : "a record that may be this one was ",
                    own.fate == name_of(Fate::conflict) ? "in conflict" : own.fate, in_words(own.reasons));
  told.says += "; " + own.says;
  told.fate = own.fate;
  told.state = own.state;
  told.entry = id;
  told.reasons = std::move(own.reasons);
  told.is_sure = is_sure;
}

void Narrator::tell(const StoppedRows::Row& row) {
  const ledger::Batch& batch = row.batch;
  const Hold hold = ledger::read_hold(log_.transaction, batch.id);
  Story::Event told = event_at(
      {batch.id, row.line}, name_of(Fate::halted),
      fmt::format("{}not loaded, as its batch {}",
                  row.key.empty() ? "a record that may be this one was " : "",
                  batch.state == "discarded" ? decision_on(batch.id, "discard", "was set aside")
                                             : fmt::format("is {} ({}): {}", batch.state, name_of(hold.cause),
                                                           table_.input.masking(hold.message))));
  told.reasons = reasons_from_json(table_.input.masking.of_reasons(to_json(row.reasons)));
  told.is_sure = !row.key.empty();
  if (!row.packed.empty()) told.row = table_.layout.to_json(Arena().keep(row.packed), true);
  if (!told.reasons.empty()) told.says += fmt::format("; the row is bad, too ({})", in_words(told.reasons));
  insert({batch.id, row.line}, std::move(told));
}

std::vector<Story::Event> Narrator::events() const {
  const auto events = std::views::transform(told_, &Told::event);
  return {events.begin(), events.end()};
}

}  // namespace elek
