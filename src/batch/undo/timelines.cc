#include "batch/undo/timelines.h"

#include <ranges>

#include "base/hash.h"
#include "ledger/past/undone.h"

namespace elek {

Journal::Journal(Transaction& transaction, const LoadedTable& table, const ledger::Batch* assumed)
    : transaction(transaction),
      table(table),
      layouts(ledger::read_layouts(transaction, table.entry.id, table.layout)),
      batches(transaction, table.entry.id) {
  if (assumed != nullptr) batches.assume(*assumed);
  const std::vector<ledger::JournalStep> logged = ledger::read_steps(transaction, table.entry.id);
  std::set<std::int64_t> ids;
  for (const ledger::JournalStep& step : logged) ids.insert(step.batch_id);
  batches.preload(std::move(ids));
  for (const ledger::JournalStep& step : logged)
    steps.push_back({step, &layouts.at(step.layout_id), &batches[step.batch_id]});
}

std::size_t Journal::place_of(std::int64_t step_id) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(steps, step_id, {}, &Step::id) - steps.begin());
}

class Timelines::Rewinder {
 public:
  Rewinder(Journal& journal, std::size_t first_step) : journal_(journal) {
    for (std::size_t place = first_step; place < journal.steps.size(); ++place) {
      const Step& step = journal.steps[place];
      if (step.fills || (step.is_whole && (step.layout->policy.replace == Replace::table || step.swept)))
        sweeping_.push_back(place);
      // A replay may have turned a conflict into a verdict of the rules, or a person have discarded it. Both
      // stand.
      if ((step.is_retry || step.batch->counts[Fate::conflict] != 0) && !kept_lines_.contains(step.batch_id))
        kept_lines_[step.batch_id] = ledger::lines_kept_by_rules(journal.transaction, step.batch_id);
    }
  }

  void rewind(std::span<const KeyGroups<std::size_t>::Item> items, Timeline& timeline) {
    std::optional<StoredRow> row = timeline.now;
    std::span<const std::size_t> sweeping = sweeping_;
    while (!items.empty() && items[0].label == no_step) items = items.subspan(1);
    while (!items.empty() || !sweeping.empty()) {
      const std::size_t place =
          std::max(items.empty() ? 0 : items.back().label, sweeping.empty() ? 0 : sweeping.back());
      if (!sweeping.empty() && sweeping.back() == place) sweeping = sweeping.first(sweeping.size() - 1);
      Timeline::Event event{&journal_.steps[place]};
      if (row && (items.empty() || items.back().label != place)) infer(timeline.key, row, event);
      for (; !items.empty() && items.back().label == place; items = items.first(items.size() - 1)) {
        entry_.read(items.back().row.begin() + timeline.key.size());
        take_back(timeline.key, row, event);
      }
      std::ranges::reverse(event.rows);
      if (!event.step->is_reversal) timeline.events.push_back(std::move(event));
    }
    std::ranges::reverse(timeline.events);
    timeline.first = row;
  }

  Arena bytes;

 private:
  static Record record_of(std::string_view key, std::string_view row, Record::Header header) {
    header.row_size = static_cast<std::uint32_t>(row.size());
    header.key_size = static_cast<std::uint32_t>(key.size());
    return {header, row.begin()};
  }

  // For a step that says nothing of a key, which has a row after it.
  void infer(std::string_view key, std::optional<StoredRow>& row, Timeline::Event& event) {
    const Step& step = *event.step;
    const bool was_replaceable = step.layout->policy.replace == Replace::table ||
                                 journal_.batches[row->batch].file_id == step.batch->file_id;
    if (!step.fills && !(step.swept && was_replaceable)) return;
    event.rows.push_back({record_of(key, row->packed, {.line = row->line})});
    if (row->batch == step.batch_id) row->batch = step.earlier;
    if (step.fills) row.reset();
  }

  void take_back(std::string_view key, std::optional<StoredRow>& row, Timeline::Event& event) {
    const Step& step = *event.step;
    if (entry_.kind == JournalEntry::Kind::present) return void(event.is_present = true);
    if (entry_.kind == JournalEntry::Kind::inherited && !event.heir) event.heir = row;
    const auto whole = [&](const JournalEntry::Content& content) {
      if (content) return step.layout->converter.convert(key, *content, bytes);
      if (!row)
        throw Error(ErrorKind::input,
                    "a row that elek wrote has been deleted since, so the right result cannot be known", {},
                    changed_by_others);
      return row->packed;
    };
    const auto kept = kept_lines_.find(step.batch_id);
    for (const JournalEntry::Line& line : std::views::reverse(entry_.lines))
      event.rows.push_back(
          {record_of(key, whole(line.content),
                     {.line = line.number, .repaired = line.repaired, .removal = line.removal}),
           line.delay, line.objected || (kept != kept_lines_.end() && kept->second.contains(line.number))});
    row = entry_.before.transform(
        [&](RowPlace place) { return StoredRow{whole(entry_.before_content), place.batch, place.line}; });
  }

  Journal& journal_;
  std::vector<std::size_t> sweeping_;  // the steps that bear on keys for which they have no entry
  std::map<std::int64_t, std::set<std::int64_t>> kept_lines_;
  JournalEntry entry_;
};

void Timelines::want(std::string_view key) {
  items_.add(no_step, key);
  may_be_wanted_[hash_of(key) % may_be_wanted_.size()] = true;
}

void Timelines::read(Journal& journal, std::size_t first_step, TableRows& rows,
                     const std::function<void(std::span<const Timeline>)>& visit) {
  ledger::read_entries(
      journal.transaction, journal.table.entry.id,
      [&](std::int64_t step) { return journal.place_of(step) >= first_step; },
      [&](std::int64_t step, const JournalEntry& entry, std::string_view bytes) {
        if (wants_all_logged_ || may_be_wanted_[hash_of(entry.key) % may_be_wanted_.size()])
          items_.add(journal.place_of(step), entry.key, bytes);
      });
  Rewinder rewinder(journal, first_step);
  items_.read(std::min(rows.block_bytes(), mebibyte), [&](auto groups) {
    std::vector<Timeline> timelines;
    std::vector<std::string_view> keys;
    std::vector<std::span<const KeyGroups<std::size_t>::Item>> items;
    for (const auto& group : groups) {
      if (!wants_all_logged_ && group.items[0].label != no_step) continue;
      timelines.push_back({keys.emplace_back(group.key)});
      items.push_back(group.items);
    }
    rewinder.bytes.clear();
    std::set<std::int64_t> batches;
    rows.lookup(keys, [&](std::size_t index, const StoredRow& row) {
      timelines[index].now = {rewinder.bytes.keep(row.packed), row.batch, row.line};
      batches.insert(row.batch);
    });
    journal.batches.preload(std::move(batches));
    for (const auto [own, timeline] : std::views::zip(items, timelines)) rewinder.rewind(own, timeline);
    visit(timelines);
  });
}

}  // namespace elek
