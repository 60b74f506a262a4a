#include "batch/migration/table_rewriter.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "batch/gate/table_gate.h"
#include "ledger/past/expiry.h"
#include "ledger/pruning.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/tables/sources.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek {

TableRewriter::TableRewriter(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                             Session& session)
    : transaction_(transaction), table_(table), plan_(plan), session_(session) {
  entry_.is_shared = entry_.is_shared || table.merge.is_shared;
  for (const ledger::SourceEntry& source : ledger::sources_of(transaction, plan.table_id))
    if (ledger::has_key_positions(transaction, source.id)) with_positions_.push_back(source.id);
  require_only_own_columns(table, transaction.describe(table.subject.target), migrator_.from);
}

void require_only_own_columns(const TableSettings& table, const TableShape& shape, const RowLayout& stored) {
  std::vector<std::string> foreign = columns_beyond(shape, stored);
  for (const TableShape::Column& column : shape.columns)
    if (column.is_uuid) foreign.push_back(column.name);
  if (!foreign.empty())
    throw Error(
        ErrorKind::usage,
        fmt::format("the table {} would have to be rewritten, but has the column {}, which is not elek's",
                    table.subject.target, foreign[0]),
        table.place, "set \"into\" to a new table, and elek loads all the files again");
}

Replace TableRewriter::replace_of(const ledger::Batch& batch) const {
  const TableSettings* sender = entry_.is_shared ? table_.find_sender(batch.sender) : &table_;
  return sender != nullptr ? sender->merge.replace : Replace::none;
}

// Under `replace`, a row that has come again unchanged belongs to the last batch that had it, as a replay
// would find an earlier one outdated. It then gets a line past those that the quarantine has, as does a row
// whose line may be another's too.
RowPlace TableRewriter::place_for(const StoredRow& row) {
  const ledger::Batch& own = batches_[row.batch];
  const Replace replace = replace_of(own);
  const auto [newest, is_new] = newest_.try_emplace(entry_.owner_of_rows(own, replace));
  if (is_new && own.id != 0) newest->second = ledger::newest_whole(transaction_, own, replace).id;
  const std::int64_t batch = newest->second != 0 ? newest->second : own.id;
  if (own.id == 0 || (batch == own.id && !own.lines_repeat)) return {row.batch, row.line};
  const auto [last, is_first] = last_lines_.try_emplace(batch);
  if (is_first) {
    last->second =
        std::max(ledger::last_entry_line(transaction_, batch), batches_[batch].counts.received + 1);
    ledger::update_batch(transaction_, batch, {{"lines_repeat", true}});
  }
  return {batch, ++last->second};
}

void TableRewriter::fail(const StoredRow& row, const std::vector<Reason>& reasons,
                         const std::function<std::string(bool)>& json, bool is_past) {
  constexpr std::size_t listed_max = 20;
  const ledger::Batch& batch = batches_[row.batch];
  ++(is_past ? failed_versions_ : failed_);
  has_failure_without_batch_ |= batch.id == 0 && !is_past;
  if (!is_past) {
    const RowPlace place = place_for(row);
    keeper_.add(place.batch, place.line, Fate::quarantined, reasons, json(false));
  }
  if (failures_.rows.size() == listed_max) return;
  const Reason& reason = reasons[0];
  failures_.rows.push_back({is_past ? table_.subject.name + "_history" : table_.subject.name, batch.name,
                            row.line,
                            reason.column.empty() ? reason.message : reason.column + ": " + reason.message,
                            Listing::Cell(json(true), json(true))});
}

std::string TableRewriter::made_up_key(const StoredRow& old, std::string_view content) {
  const ledger::Batch& batch = batches_[old.batch];
  const std::int64_t file = migrator_.from.keyless() ? migrator_.from.value(old.packed, 0).integer()
                                                     : entry_.owner_of_rows(batch, replace_of(batch));
  auto hash = hashes_.find(file);
  if (hash == hashes_.end()) {
    // Columns gained since the file was first loaded are no part of its rows' identity.
    const auto generation = file > 0 ? ledger::first_generation(transaction_, file) : std::nullopt;
    std::vector<std::size_t> slots;
    for (const RowLayout::Slot& slot : to_.compared()) {
      std::int64_t added = std::numeric_limits<std::int64_t>::max();
      for (const auto& [name, column] : plan_.stored)
        if (plan_.name_for(name) == to_lower(slot.column.name)) added = std::min(added, column.generation);
      if (added <= generation.value_or(added)) slots.push_back(to_.slot_of(slot.source));
    }
    if (hashes_.size() > 1000) hashes_.clear();
    hash = hashes_.emplace(file, ContentHash(to_, std::move(slots))).first;
  }
  Buffer row;
  row.append(std::string(to_.key().size(), '\0'));
  row.append(content);
  const std::int64_t sum = hash->second.of([&](std::size_t slot) { return to_.part(row.view(), slot); });
  row.clear();
  for (const std::int64_t part : {file, sum}) append_packed(row, Value::exact(part), Storage::exact);
  return std::string(row.view());
}

void TableRewriter::convert_block(std::span<const Rows::Group> groups) {
  std::vector<StoredRow> old;
  std::vector<std::string_view> keys;
  std::set<std::int64_t> batches;
  for (const auto& [key, items] : groups) {
    for (const auto& [place, row] : items) {
      old.push_back({row, *batches.insert(place.batch).first, place.line});
      keys.push_back(key);
    }
  }
  if (to_.keyless() || !plan_.joined.empty()) batches_.preload(std::move(batches));
  std::map<std::int64_t, std::int64_t> hashes;
  for (const auto [key, before, after] : std::views::zip(keys, old, migrator_.convert(old))) {
    if (after.reasons.empty() && samples.size() < 3)
      samples.emplace_back(
          migrator_.to_json(before, true),
          to_.to_json(Arena().keep(std::string(to_.keyless() ? to_.key().size() : 0, '\0').append(after.row)),
                      true));
    if (!after.reasons.empty()) {
      fail(before, after.reasons, [&](bool masks) { return migrator_.to_json(before, masks); });
    } else if (to_.keyless()) {
      converted_.add({before.batch, before.line}, made_up_key(before, after.row), after.row);
    } else {
      const std::string_view new_key = to_.prefix(after.row, to_.key().size());
      converted_.add({before.batch, before.line}, new_key, after.row.substr(new_key.size()));
      if (!with_positions_.empty() && key != new_key)
        hashes[ledger::key_hash(key)] = ledger::key_hash(new_key);
    }
  }
  move_positions(hashes);
  session_.observer.progress("converting", table_.subject.name,
                             static_cast<std::uint64_t>(rows += std::ssize(old)), 0);
}

// From each key's old hash to its new one. `put_back` writes them.
void TableRewriter::move_positions(const std::map<std::int64_t, std::int64_t>& hashes) {
  const auto keys = std::views::keys(hashes);
  const std::vector old(keys.begin(), keys.end());
  for (const ledger::SourceId source : with_positions_) {
    for (const auto& [hash, position] : ledger::read_key_positions(transaction_, source, old))
      positions_.add({source, hashes.at(hash)}, position);
    ledger::erase_key_positions(transaction_, source, old);
  }
}

// An event without a row follows the key's last row. With none, it has only its key, and is lost if other
// columns make the new one.
void TableRewriter::convert_past(const Past& past) {
  const std::string_view old_key = past.first.key;
  Arena bytes;
  std::vector<std::pair<std::int64_t, Event>> events;
  const auto add_first = [&](Event::Kind kind, const StoredRow& row) {
    events.emplace_back(0, Event{kind, nullptr, row, 0});
  };
  for (const StoredRow& offer : past.first.offers) add_first(Event::Kind::put, offer);
  if (past.first.row) add_first(Event::Kind::overrule, *past.first.row);
  if (const auto place = past.first.deletion)
    add_first(Event::Kind::deletion, {{}, place->batch, place->line});
  if (const auto place = past.left_out) add_first(Event::Kind::rejected, {{}, place->batch, place->line});
  for (const Event& event : past.events) events.emplace_back(event.write->id, event);

  std::vector<StoredRow> rows{{RowConverter({}, migrator_.from).convert(old_key, "", bytes), 0, 0}};
  for (const auto& [id, event] : events)
    if (!event.row.packed.empty()) rows.push_back(event.row);
  const std::span<const RowMigrator::Converted> converted = migrator_.convert(rows);
  const auto key_of = [&](const RowMigrator::Converted& row) {
    return row.reasons.empty() ? to_.prefix(row.row, to_.key().size()) : "";
  };
  std::string_view key = key_of(converted[0]);
  for (std::size_t next = 1; auto [id, event] : events) {
    if (!event.row.packed.empty()) {
      const RowMigrator::Converted& row = converted[next++];
      if (!row.reasons.empty() && table_.history && event.kind == Event::Kind::put &&
          event.standing != Event::Standing::undone &&
          event.row.packed != past.now.value_or(StoredRow{}).packed)
        fail(event.row, row.reasons, [&](bool masks) { return migrator_.to_json(event.row, masks); }, true);
      if (!row.reasons.empty())
        event = {event.write != nullptr && event.is_row() ? Event::Kind::rejected : event.kind,
                 event.write,
                 {{}, event.row.batch, event.row.line},
                 event.arrival};
      if (row.reasons.empty()) event.row.packed = row.row;
      if (row.reasons.empty()) key = key_of(row);
    }
    if (!key.empty()) pasts_.add(key, id, event);
  }
  if (!with_positions_.empty() && !past.now && !key.empty() && key != old_key)
    move_positions({{ledger::key_hash(old_key), ledger::key_hash(key)}});
}

// Only keys with entries need this. The past of any other follows from its converted row.
void TableRewriter::convert_pasts() {
  const std::string& target = table_.subject.target;
  ledger::KeyLog log(
      transaction_,
      {target,
       migrator_.from,
       entry_,
       {.replace = entry_.offers_from ? Replace::file : Replace::none, .is_shared = entry_.is_shared}},
      session_.resources, ledger::read_subject(transaction_, target).last_log_id);
  if (!entry_.history_from && !entry_.offers_from)
    ledger::expire_writes(log, latest_moment, ledger::Expiry::now);
  if (!to_.keyless() && !migrator_.from.keyless()) {
    ledger::WantedKeys keys(log);
    keys.add_logged();
    ledger::PastReader(log, *transaction_.read_rows(target, migrator_.from))
        .read(keys, [&](const Past& past) { convert_past(past); });
  }
  log.chunks.remove("true");
  log.finish();
}

void TableRewriter::put_back_pasts() {
  const std::string& target = table_.subject.target;
  MergePolicy policy = table_.merge;
  policy.is_shared = entry_.is_shared;
  entry_.layout_id = ledger::enter_layout(transaction_, plan_.table_id, to_, policy);
  const bool keeps_writes = entry_.history_from || entry_.offers_from;
  ledger::KeyLog log(transaction_, {target, to_, entry_, policy, keeps_writes}, session_.resources,
                     ledger::read_subject(transaction_, target).last_log_id);
  std::map<std::int64_t, std::vector<std::int64_t>> kept_out;  // lines, by batch
  pasts_.write(
      log,
      log.begin({.batch_id = ledger::last_arrived(transaction_, entry_).id, .kind = Write::Kind::overrule}),
      [&](RowPlace place) {
        const auto [lines, is_new] = kept_out.try_emplace(place.batch);
        if (is_new) lines->second = ledger::lines_kept_out(transaction_, place.batch);
        return std::ranges::binary_search(lines->second, place.line);
      });
  log.finish();
}

void TableRewriter::take_out(bool converts_pasts) {
  Rows old(session_.resources.sixteenths(3));
  scan_rows(transaction_, transaction_.dialect().table(table_.subject.target), migrator_.from,
            [&](const StoredRow& row, std::string_view key) {
              old.add({row.batch, row.line}, key, row.packed.substr(key.size()));
            });
  old.read(0, [&](auto groups) { convert_block(groups); });
  if (converts_pasts) convert_pasts();
}

void TableRewriter::put_back() {
  TableGate::make_anew(transaction_, table_.subject.target, to_, 0);
  const Subject subject{.target = table_.subject.target};
  TableGate gate(transaction_, subject, to_, false);
  const auto comes_first = [&](const Rows::Item& a, const Rows::Item& b) {
    const auto order = compare_arrival(batches_[a.label.batch], batches_[b.label.batch]);
    return order != 0 ? order < 0 : a.label.line < b.label.line;
  };
  converted_.read(gate.rows().block_bytes(), [&](auto groups) {
    StoredRow last{};
    Arena bytes;
    for (const auto& [key, items] : groups) {
      std::vector<Rows::Item> sorted;
      if (items.size() > 1) std::ranges::stable_sort(sorted = {items.begin(), items.end()}, comes_first);
      std::int64_t rank = 0;
      for (const auto& [place, row] : sorted.empty() ? items : std::span<const Rows::Item>(sorted)) {
        StoredRow stored{row, place.batch, place.line};
        if (to_.keyless()) {
          char* start = bytes.allocate(row.size() + packed_overhead_max);
          stored.packed = {start, std::ranges::copy(row.substr(key.size()),
                                                    pack_exact(std::ranges::copy(key, start).out, rank))
                                      .out};
        }
        if (rank++ == 0 || to_.keyless()) {
          gate.change(key, {}, last = stored);
          continue;
        }
        const std::string message =
            fmt::format("it has the same key as line {} of {}", last.line, batches_[last.batch].name);
        fail(stored, {{"", "primaryKey", message}}, [&](bool masks) { return to_.to_json(row, masks); });
      }
    }
    gate.write();
  });
  positions_.read(0, [&](auto groups) {
    std::map<ledger::SourceId, ledger::KeyPositions> positions;
    for (const auto& [position, items] : groups)
      for (const auto& item : items) positions[item.label.source][item.label.hash] = position;
    for (const auto& [source, own] : positions) ledger::write_key_positions(transaction_, source, own);
  });
}

std::int64_t TableRewriter::settle_failures(bool may_quarantine) {
  if (failed_ + failed_versions_ == 0) return 0;
  auto listed = std::ranges::find(session_.report.listings, failures_.name, &Listing::name);
  if (listed == session_.report.listings.end())
    listed = session_.report.listings.insert(listed, {failures_.name, failures_.columns});
  std::ranges::move(failures_.rows, std::back_inserter(listed->rows));
  const std::string rows =
      counted(failed_, "row") +
      (failed_versions_ != 0 ? " and " + counted(failed_versions_, "version") + " in the history" : "");
  if (!may_quarantine || has_failure_without_batch_)
    throw Error(ErrorKind::input,
                fmt::format("{} of {} cannot be kept under the new contract, so nothing was changed", rows,
                            table_.subject.name),
                {},
                has_failure_without_batch_
                    ? "some were in the table before elek adopted it, so mend or delete those by hand"
                : table_.copy ? "to move them to the quarantine, run elek migrate --quarantine --table " +
                                    shell_word(table_.name())
                              : "mend the contract, or give --quarantine to move the rows there");
  if (failed_versions_ != 0)
    session_.report.warn(fmt::format("{}: left out {} in the history that did not convert",
                                     table_.subject.name, counted(failed_versions_, "version")));
  for (const auto& [batch, count] : keeper_.write(transaction_))
    ledger::count_as_quarantined(transaction_, batch, count);
  return failed_;
}

}  // namespace elek
