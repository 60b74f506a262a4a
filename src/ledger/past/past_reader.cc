#include "ledger/past/past_reader.h"

#include <ranges>

#include <fmt/ranges.h>

#include "ledger/quarantine/quarantine.h"
#include "store/table_sql.h"

namespace elek::ledger {
namespace {

// The first of a rising list whose id is at least this.
auto from_id(std::span<const Write* const> writes, std::int64_t id) {
  return std::ranges::lower_bound(writes, id, {}, &Write::id);
}

}  // namespace

void WantedKeys::add_stored(const std::string& which) {
  scan_keys(log_.transaction,
            fmt::format("{} WHERE {}", log_.transaction.dialect().table(log_.table.target), which),
            log_.table.layout, [&](std::string_view key) { add(key); });
}

void WantedKeys::add_logged() {
  log_.chunks.scan("true", [&](std::string_view key, std::string_view) { add(key); });
}

void WantedKeys::add_those_of(const std::set<std::int64_t>& batches) {
  const std::string list = fmt::to_string(fmt::join(batches, ","));
  std::set<std::int64_t> own;
  std::set<std::int64_t> kin = batches;  // with the other versions of a file that they replace
  bool bears_on_all = false;
  bool replaces = false;
  for (const Write& write :
       select_writes(log_.transaction, log_.table.entry.id, fmt::format("batch_id IN ({})", list))) {
    own.insert(write.id);
    if (write.first_refolded != 0) continue;
    const Replace replace = log_.layouts().at(write.layout_id).policy.replace;
    bears_on_all = bears_on_all || write.into_empty_table || replace == Replace::table;
    replaces = replaces || replace == Replace::file;
    if (replace == Replace::file)
      kin.merge(log_.transaction.integers(versions_query(log_.batches[write.batch_id].file_id)));
  }
  const std::string kin_list = fmt::to_string(fmt::join(kin, ","));
  for (const Write& write :
       select_writes(log_.transaction, log_.table.entry.id, fmt::format("batch_id IN ({})", kin_list)))
    own.insert(write.id);
  if (own.empty()) return;
  // An echo does not say which keys it is of.
  if (bears_on_all || !log_.echoes
                           .anchors(fmt::format("(write_id IN ({}) OR {} AND batch_id IN ({}))",
                                                fmt::join(own, ","), replaces, kin_list))
                           .empty()) {
    add_stored("true");
    return add_logged();
  }
  if (replaces) add_stored(fmt::format("_elek_batch IN ({})", kin_list));
  LogEntry entry;
  log_.chunks.scan(
      replaces ? "true" : fmt::format("first_write <= {} AND last_write >= {}", *own.rbegin(), *own.begin()),
      [&](std::string_view key, std::string_view body) {
        entry.read(body);
        if (own.contains(entry.write) ||
            (replaces && entry.before == LogEntry::Before::row && kin.contains(entry.before_place.batch)) ||
            std::ranges::any_of(entry.lines,
                                [&](const LogEntry::Line& line) { return kin.contains(line.place.batch); }))
          add(key);
      });
}

PastReader::PastReader(KeyLog& log, TableReader& rows, std::set<std::int64_t> focus, std::int64_t until)
    : writes(log.transaction, log.table.entry.id, log.layouts(), log.batches, std::move(focus)),
      log_(log),
      rows_(rows),
      until_(until) {}

StoredRow PastReader::row_of(const LogEntry& entry, const LogEntry::Content& content, RowPlace place,
                             const std::optional<StoredRow>& after) {
  return {log_.row_in(entry, content, after ? after->packed : "", bytes_), place.batch, place.line};
}

void PastReader::take_back(const LogEntry& entry, std::optional<StoredRow>& row, Past& past) {
  const Write* write = entry.write != 0 ? &writes[entry.write] : nullptr;
  if (write != nullptr && (steps_.empty() || steps_.back().write != write))
    steps_.push_back({write, row, events_.size()});
  for (const LogEntry::Line& line : std::views::reverse(entry.lines)) {
    const RowPlace place{line.place.batch != 0 || write == nullptr || line.kind == Event::Kind::amendment
                             ? line.place.batch
                             : write->batch_id,
                         line.place.line};
    const bool has_row = line.kind == Event::Kind::put || line.kind == Event::Kind::repeat ||
                         line.kind == Event::Kind::amendment || line.kind == Event::Kind::overrule;
    const StoredRow own =
        has_row ? row_of(entry, line.content, place, row) : StoredRow{{}, place.batch, place.line};
    if (line.kind == Event::Kind::amendment) {
      amendments_.push_back(own);
    } else if (write != nullptr) {
      events_.push_back({line.kind, write, own, log_.batches[place.batch].arrival + line.delay});
    } else if (has_row) {
      if (!own.packed.empty()) past.first.offers.push_back(own);
    } else {
      std::optional<RowPlace>& last =
          line.kind == Event::Kind::deletion ? past.first.deletion : past.left_out;
      if (!last || log_.fold.arrival(place, *last) > 0) last = place;
    }
  }
  if (entry.before == LogEntry::Before::nothing) row.reset();
  if (entry.before == LogEntry::Before::row)
    row = row_of(entry, entry.before_content, entry.before_place, row);
}

// Leaves the steps in `steps_`, the last one first.
void PastReader::rewind(std::span<const std::string_view> bodies, Past& past) {
  if (entries_.size() < bodies.size()) entries_.resize(bodies.size());
  std::span<LogEntry> entries = std::span(entries_).first(bodies.size());
  for (const auto [entry, body] : std::views::zip(entries, bodies)) {
    entry.read(body);
    entry.key = past.first.key;
  }
  std::ranges::sort(entries, {},
                    [](const LogEntry& entry) { return std::pair(entry.write, entry.sequence); });
  std::optional<StoredRow> row = past.now;
  for (std::int64_t end = std::numeric_limits<std::int64_t>::max();;) {
    const std::int64_t logged = entries.empty() ? 0 : entries.back().write;
    const bool has_origin = row && row->batch != 0;
    const Echo echo = has_origin ? log_.echoes.find({row->batch, row->line}, end).value_or(Echo{}) : Echo{};
    const auto fill = from_id(writes.fills, end);
    const bool has_filled = has_origin && fill != std::span<const Write* const>(writes.fills).begin() &&
                            fill[-1]->batch_id == row->batch;
    const std::int64_t filled = has_filled ? fill[-1]->id : 0;
    end = std::max({logged, filled, echo.write});
    if (end == logged)
      for (; !entries.empty() && entries.back().write == end; entries = entries.first(entries.size() - 1))
        take_back(entries.back(), row, past);
    if (end == 0) break;
    if (end == logged) continue;
    const Write& write = writes[end];
    steps_.push_back({&write, row, events_.size()});
    const bool has_moved = end == filled || echo.other.batch != write.batch_id;
    events_.push_back({Event::Kind::put,
                       &write,
                       {row->packed, write.batch_id, has_moved ? row->line : echo.other.line},
                       log_.batches[write.batch_id].arrival});
    if (has_moved)
      row = end == filled ? std::nullopt
                          : std::optional(StoredRow{row->packed, echo.other.batch, echo.other.line});
  }
  past.first.row = row;
}

// The writes that have no entry for the key, and may yet change a state of it.
std::vector<const Write*> PastReader::silent_writes(const Past& past) {
  std::vector<const Write*> silent = writes.notable_snapshots;
  const auto add_next = [&](std::int64_t id) {
    for (const std::span<const Write* const> list :
         {std::span<const Write* const>(writes.snapshots), std::span<const Write* const>(writes.overrules)})
      if (const auto next = from_id(list, id + 1); next != list.end()) silent.push_back(*next);
  };
  std::set<std::int64_t> files;
  std::set<SourceId> senders;
  const auto add_file = [&](std::int64_t batch) {
    if (log_.fold.keeps_offers || log_.table.policy.replace == Replace::file)
      files.insert(log_.batches[batch].file_id);
    if (log_.table.policy.is_shared) senders.insert(log_.batches[batch].source_id);
  };
  add_next(0);
  if (past.first.row) add_file(past.first.row->batch);
  for (const StoredRow& offer : past.first.offers) add_file(offer.batch);
  for (const Step& step : steps_) {
    add_next(step.write->id);
    add_file(step.write->batch_id);
  }
  for (const std::int64_t file : files)
    std::ranges::copy(writes.versions_of(file), std::back_inserter(silent));
  for (const SourceId sender : senders)
    std::ranges::copy(writes.snapshots_of(sender), std::back_inserter(silent));
  for (const StoredRow& amendment : amendments_)
    std::ranges::copy_if(writes.snapshots, std::back_inserter(silent),
                         [&](const Write* write) { return write->batch_id == amendment.batch; });
  std::ranges::sort(silent, {}, &Write::id);
  silent.erase(std::ranges::unique(silent).begin(), silent.end());
  return silent;
}

void PastReader::add_silent(const Write& write, const std::optional<StoredRow>& row, Past& past) {
  Event event{Event::Kind::absence, &write, {{}, write.batch_id, 0}, log_.batches[write.batch_id].arrival};
  if (write.kind == Write::Kind::overrule) {
    event.kind = Event::Kind::overrule;
    event.row = row.value_or(StoredRow{});
  } else if (row && implies_repeat(log_.fold, write, *row)) {
    event.kind = Event::Kind::repeat;
    event.row = {row->packed, write.batch_id, row->line};
  }
  past.events.push_back(event);
}

// A repeat that was not read again is taken to have what the event before it had.
void PastReader::amend(Past& past) const {
  std::string_view original;
  std::string_view amended;
  const auto amend_row = [&](StoredRow& row, bool is_repeat) {
    const auto own = std::ranges::find_if(amendments_, [&](const StoredRow& other) {
      return other.batch == row.batch && (is_repeat || other.line == row.line);
    });
    if (own != amendments_.end()) original = std::exchange(row.packed, amended = own->packed);
    if (own == amendments_.end() && is_repeat && row.packed == original) row.packed = amended;
  };
  for (StoredRow& offer : past.first.offers) amend_row(offer, false);
  if (past.first.row) amend_row(*past.first.row, false);
  for (Event& event : past.events)
    if (event.is_row()) amend_row(event.row, event.kind == Event::Kind::repeat);
}

bool PastReader::try_read(std::span<const std::string_view> keys, const Visit& visit) {
  std::size_t size = 0;
  const auto is_too_much = [&] { return keys.size() > 1 && size > log_.resources.sixteenths(1); };
  bytes_.clear();
  std::vector<std::vector<std::string_view>> bodies(keys.size());
  std::vector<std::optional<StoredRow>> stored(keys.size());
  std::set<std::int64_t> write_ids;
  std::set<std::int64_t> batches;
  LogEntry entry;
  log_.chunks.seek(keys, [&](std::size_t index, std::string_view body) {
    size += body.size() + sizeof(std::string_view);
    if (is_too_much()) return;
    entry.read(bodies[index].emplace_back(bytes_.keep(body)));
    write_ids.insert(entry.write);
    if (entry.before == LogEntry::Before::row) batches.insert(entry.before_place.batch);
  });
  if (is_too_much()) return false;
  rows_.lookup(keys, [&](std::size_t index, const StoredRow& row) {
    stored[index] = {bytes_.keep(row.packed), *batches.insert(row.batch).first, row.line};
  });
  writes.preload(std::move(write_ids));
  log_.batches.preload(batches);
  log_.echoes.preload(std::move(batches));

  Past past;
  for (const auto [key, own, row] : std::views::zip(keys, bodies, stored)) {
    past.events.clear();
    past = {.first = {key}, .events = std::move(past.events), .now = row};
    steps_.clear();
    events_.clear();
    amendments_.clear();
    rewind(own, past);
    replay(past);
    if (!amendments_.empty()) amend(past);
    if (past.first.row && past.first.row->packed.empty()) past.first.row.reset();
    for (Event& event : past.events) settle_kind(event);
    set_standings(past, false);
    for (const Write* reordering : writes.reorderings)
      if (reordering->id < until_) log_.fold.reorder(past.events, *reordering);
    visit(past);
  }
  return true;
}

void PastReader::settle_kind(Event& event) {
  if (event.is_row() && event.row.packed.empty()) event.kind = Event::Kind::erased;
  if (event.is_row() && is_kept_out(event)) event.kind = Event::Kind::rejected;
  if (event.kind == Event::Kind::rejected) event.row.packed = {};
}

void PastReader::set_standings(Past& past, bool is_reversed) {
  writes.set_standings(past.events, is_reversed);
  log_.fold.leave_out(past, [&](std::int64_t batch) { return writes.is_void(batch, is_reversed); });
}

// Puts the steps in order, with the events of the silent writes between them.
void PastReader::replay(Past& past) {
  const std::vector<const Write*> all_silent = silent_writes(past);
  std::span<const Write* const> silent = all_silent;
  std::optional<StoredRow> row = past.first.row;
  const auto catch_up = [&](std::int64_t id) {
    for (; !silent.empty() && silent[0]->id <= id; silent = silent.subspan(1))
      if (silent[0]->id < id) add_silent(*silent[0], row, past);
  };
  std::size_t end = events_.size();
  for (const Step& step : std::views::reverse(steps_)) {
    const Write& write = *step.write;
    if (write.id >= until_) break;
    catch_up(write.id);
    const auto own = std::span(events_).subspan(step.first_event, end - step.first_event);
    end = step.first_event;
    std::ranges::reverse_copy(own, std::back_inserter(past.events));
    row = step.after;
    if (write.kind == Write::Kind::overrule) add_silent(write, row, past);
    if (own.empty() && write.coverage != Write::Coverage::part) add_silent(write, std::nullopt, past);
  }
  catch_up(until_);
  past.now = row;
}

// A replay may have turned a conflict into a verdict of the rules, or a person have discarded it. Both stand.
bool PastReader::is_kept_out(const Event& event) {
  const Batch& batch = log_.batches[event.write->batch_id];
  if (event.write->policy.on_change != OnChange::conflict ||
      (batch.counts.rejected() == 0 && !batch.is_undone()))
    return false;
  const auto [lines, is_new] = kept_out_.try_emplace(batch.id);
  if (is_new) lines->second = lines_kept_out(log_.transaction, batch.id);
  return event.kind == Event::Kind::put && std::ranges::binary_search(lines->second, event.row.line);
}

void PastReader::read(WantedKeys& wanted, const Visit& visit, const std::function<void()>& end_block) {
  wanted.keys_.read(std::min(rows_.block_bytes(), log_.resources.sixteenths(1) / 4), [&](auto groups) {
    std::vector<std::string_view> keys(groups.size());
    std::ranges::transform(groups, keys.begin(), &KeyGroups<char>::Group::key);
    read(keys, visit, end_block);
  });
}

void PastReader::read(std::span<const std::string_view> keys, const Visit& visit,
                      const std::function<void()>& end_block) {
  while (!keys.empty()) {
    const auto block = keys.first(std::min(keys.size(), block_keys_));
    if (!try_read(block, visit)) {
      block_keys_ = block.size() / 2;
      continue;
    }
    if (end_block) end_block();
    keys = keys.subspan(block.size());
    if (block.size() == block_keys_) block_keys_ += (block_keys_ / 16) + 1;
  }
}

bool implies_repeat(const Fold& fold, const Write& write, const StoredRow& row) {
  // Among senders, a row that comes again is the later for it.
  return write.coverage == Write::Coverage::swept && !write.policy.is_shared &&
         (row.batch == write.batch_id || fold.supersedes(write, row));
}

}  // namespace elek::ledger
