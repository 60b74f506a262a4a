#include "batch/upgrade/old_past.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "batch/audit/open_versions.h"
#include "batch/extract/judged_rows.h"
#include "batch/migration/migration.h"
#include "ledger/json.h"
#include "ledger/past/past_writer.h"
#include "ledger/positions/keys.h"
#include "ledger/publishing/changes.h"
#include "ledger/undone.h"
#include "ledger/upgrade.h"
#include "types/packing.h"

namespace elek {
namespace {

using ledger::LogEntry;

// An entry of the journal. Returns how many of its rows were merged after a repair.
std::int64_t read_old_entry(const char*& in, LogEntry& entry) {
  using ledger::read_number, ledger::read_text;
  entry.key = *read_text(in);
  const std::int64_t head = read_number(in);
  const bool only_names_the_key = head % 4 == 1;
  entry.before = only_names_the_key ? LogEntry::Before::untouched
                 : (head & 4) != 0  ? LogEntry::Before::row
                                    : LogEntry::Before::nothing;
  entry.before_content.reset();
  if (entry.before == LogEntry::Before::row) {
    entry.before_place = {read_number(in), read_number(in)};
    entry.before_content = read_text(in);
  }
  entry.lines.assign(static_cast<std::size_t>(head / 8), {});
  std::int64_t repaired = 0;
  for (LogEntry::Line& line : entry.lines) {
    const std::int64_t marks = read_number(in);
    line = {(marks & 1) != 0   ? Event::Kind::rejected
            : (marks & 2) != 0 ? Event::Kind::deletion
                               : Event::Kind::put,
            {0, read_number(in)},
            marks >> 3,
            read_text(in)};
    if (line.kind != Event::Kind::put) line.content.reset();
    repaired += (marks & 5) == 4 ? 1 : 0;
  }
  if (only_names_the_key) entry.lines.push_back({Event::Kind::rejected});
  return repaired;
}

// A claim said that another file has a stored row too, by this hash of it.
std::uint64_t claimed_hash(const RowLayout& layout, std::string_view row) {
  std::uint64_t sum = 0;
  for (std::size_t slot = 0; slot < layout.key().size() + layout.compared().size(); ++slot)
    if (!layout.value(row, slot).is_null())
      sum += hash_of(to_lower(layout.slots()[slot].column.name).append(layout.part(row, slot)));
  return sum;
}

class PastConverter {
 public:
  PastConverter(ledger::KeyLog& log, const TableSettings& table) : log_(log), table_(table) {}

  void convert_claims() {
    struct Claim {
      RowPlace place;
      std::uint64_t hash;
    };
    KeyGroups<Claim> claims(log_.resources.sixteenths(1));
    transaction_.query(
        "SELECT row_key, batch_id, line, content FROM _elek_claims WHERE table_id = ?", {id_},
        [&](SqlRow row) {
          claims.add({{row[1].integer(), row[2].integer()}, static_cast<std::uint64_t>(row[3].integer())},
                     row[0].bytes());
        });
    const auto rows = transaction_.read_rows(table_.subject.target, log_.table.layout);
    claims.read(rows->block_bytes(), [&](auto groups) {
      std::vector<std::string_view> keys;
      for (const auto& group : groups) keys.push_back(group.key);
      Arena bytes;
      std::map<std::size_t, StoredRow> stored;
      rows->lookup(keys, [&](std::size_t index, const StoredRow& row) {
        stored[index] = {bytes.keep(row.packed), row.batch, row.line};
      });
      for (const auto& [index, row] : stored) {
        LogEntry entry{.key = keys[index], .layout_id = log_.table.entry.layout_id};
        for (const auto& [claim, key] : groups[index].items)
          if (claim.hash == claimed_hash(log_.table.layout, row.packed) &&
              !journaled_.contains(claim.place.batch) && !log_.batches[claim.place.batch].is_undone())
            entry.lines.push_back({Event::Kind::put, claim.place, 0, entry.content_of(row, {})});
        if (!entry.lines.empty()) log_.chunks.append(entry);
      }
    });
  }

  // Sightings were all that a history needs. Those of batches that the journal has too say nothing more.
  void convert_sightings() {
    const std::set<std::int64_t> sighted =
        transaction_.integers("SELECT DISTINCT batch_id FROM _elek_sightings WHERE table_id = ?", {id_});
    const MergePolicy& policy = log_.table.policy;
    const bool is_snapshot = policy.replace == Replace::table;
    std::vector<ledger::Batch> batches = ledger::batches_of_table(transaction_, id_);
    std::erase_if(batches, [&](const ledger::Batch& batch) {
      return sighted.empty() || batch.id < *sighted.begin() || !batch.was_merged() ||
             journaled_.contains(batch.id);
    });
    if (batches.empty()) return;
    if (is_snapshot)
      std::ranges::stable_sort(batches,
                               [](const auto& a, const auto& b) { return compare_arrival(a, b) < 0; });
    std::map<std::int64_t, std::int64_t> writes;  // by batch
    for (const ledger::Batch& batch : batches) {
      Write write{
          .batch_id = batch.id,
          .kind = policy.on_change == OnChange::conflict ? Write::Kind::overwrite : Write::Kind::load};
      if (policy.replace != Replace::none && !batch.halted_at)
        write.coverage = is_snapshot ? Write::Coverage::swept : Write::Coverage::whole;
      writes[batch.id] = add_write(write).id;
      log_.batches.assume(batch);
    }
    log_.batches.preload(sighted);
    ledger::PastWriter pasts(log_.resources);
    const auto& layouts = log_.layouts();
    transaction_.query(
        "SELECT batch_id, line, arrived, is_deletion, row_key, layout_id, content FROM _elek_sightings WHERE "
        "table_id = ?",
        {id_}, [&](SqlRow row) {
          const std::int64_t batch = row[0].integer();
          if (batch != 0 && !writes.contains(batch)) return;
          const auto& window = table_.subject.window;
          Event event{batch == 0 ? Event::Kind::overrule : Event::Kind::put,
                      nullptr,
                      {{}, batch, row[1].integer()},
                      window ? window->zone.wall(row[2].integer()) : row[2].integer()};
          Arena bytes;
          if (row[3].integer() == 0)
            event.row.packed = layouts.at(row[5].integer())
                                   .converter.convert(row[4].bytes(), bytes.keep(row[6].bytes()), bytes);
          if (row[3].integer() != 0)
            event.kind = event.row.line < 0                ? Event::Kind::rejected
                         : policy.replace == Replace::none ? Event::Kind::deletion
                                                           : Event::Kind::absence;
          pasts.add(row[4].bytes(), batch != 0 ? writes.at(batch) : 0, event);
        });
    pasts.write(log_, add_write({.batch_id = batches.back().id, .kind = Write::Kind::overrule}),
                [](RowPlace) { return false; });
  }

  // Each step of the old journal becomes a write of the key log.
  void convert_journal() {
    struct Part {
      std::int64_t id;
      Write write;
    };
    std::vector<Part> parts;
    std::map<std::int64_t, std::int64_t> writes;  // by step
    transaction_.query(
        "SELECT id, part, batch_id, layout_id, flags, earlier, logged_at FROM _elek_journal WHERE table_id = "
        "? ORDER BY id",
        {id_}, [&](SqlRow row) {
          if (row[1].integer() != 0) return parts.push_back({row[0].integer(), parts.back().write});
          const auto has = [&](int bit) { return ((row[4].integer() >> bit) & 1) != 0; };
          using enum Write::Kind;
          const std::int64_t id = writes[row[0].integer()] = ++log_.last_id;
          parts.push_back({row[0].integer(),
                           {id,
                            row[2].integer(),
                            {},
                            has(5)   ? reversal
                            : has(4) ? overwrite
                            : has(3) ? retry
                            : has(6) ? load
                                     : resumption,
                            !has(0)  ? Write::Coverage::part
                            : has(1) ? Write::Coverage::swept
                                     : Write::Coverage::whole,
                            has(2),
                            has(5) ? writes.lower_bound(row[5].integer())->second : 0,
                            row[3].integer(),
                            row[6].integer()}});
        });
    Buffer bytes;
    LogEntry entry;
    std::map<std::int64_t, std::int64_t> repaired;  // by batch
    for (auto& [id, write] : parts) {
      write.policy = log_.layouts().at(write.layout_id).policy;
      if (std::exchange(entry.write, write.id) != write.id) {
        ledger::insert_write(transaction_, id_, write);
        entry.sequence = 0;
      }
      entry.layout_id = write.layout_id;
      ledger::decompress(transaction_.text("SELECT entries FROM _elek_journal WHERE id = ?", {id}), bytes);
      std::string_view last_key;
      for (const char* next = bytes.view().begin(); next != bytes.view().end(); log_.chunks.append(entry)) {
        repaired[write.batch_id] += read_old_entry(next, entry);
        entry.sequence += entry.key <= std::exchange(last_key, entry.key) ? 1 : 0;
      }
      ++entry.sequence;
    }
    // The count of an undone batch had left these out.
    for (const std::int64_t id : ledger::undone_batches(transaction_, id_))
      ledger::add_repaired_to_undone(transaction_, id, repaired[id]);
  }

 private:
  Write add_write(Write write) {
    write.id = ++log_.last_id;
    write.policy = log_.table.policy;
    write.layout_id = log_.table.entry.layout_id;
    ledger::insert_write(transaction_, id_, write);
    return write;
  }

  ledger::KeyLog& log_;
  const TableSettings& table_;
  Transaction& transaction_ = log_.transaction;
  std::int64_t id_ = log_.table.entry.id;
  // The flag 64 marks a batch's first step.
  std::set<std::int64_t> journaled_ =
      !transaction_.has_table("_elek_journal")
          ? std::set<std::int64_t>()
          : transaction_.integers("SELECT batch_id FROM _elek_journal WHERE table_id = ? AND flags >= 64",
                                  {id_});
};

// The history is about to be made anew from the table's rows, and may have the only copy of those that were
// changed by hand. Any other version that differs from its row was a fault of elek's.
void keep_changes_by_hand(ledger::KeyLog& log, const TableSettings& table, bool lacks_rows, Report& report) {
  const std::string history = log.table.target + "_history";
  const TableShape shape = log.transaction.describe(history);
  const std::string kept = fmt::format("history {}.", log.table.entry.id);
  if (!table.history || !ledger::definition_of(log.transaction, history).starts_with(kept) ||
      !std::ranges::all_of(log.table.layout.slots(), [&](const RowLayout::Slot& slot) {
        return shape.find(slot.column.name) != nullptr;
      }))
    return;
  const Write* overrule = nullptr;
  compare_open_versions(log, history, [&](std::string_view key, const auto& open, const auto& row) {
    if (!open || (row ? row->batch != open->batch || row->line != open->line : !lacks_rows)) return;
    if (overrule == nullptr)
      overrule = &log.begin({.batch_id = ledger::last_arrived(log.transaction, log.table.entry).id,
                             .kind = Write::Kind::overrule});
    log_found_change(log, *overrule, table.subject.window, key, open, row);
  });
  if (overrule != nullptr)
    report.warn(
        fmt::format("something else has changed the table {}; its history now shows that, and earlier "
                    "batches can no longer be undone",
                    log.table.target));
}

}  // namespace

bool has_old_past(LedgerPort& transaction) { return transaction.has_table("_elek_claims"); }

void convert_old_past(Transaction& transaction, const TableSettings& table, Session& session) {
  const std::string& target = table.subject.target;
  const std::int64_t id = ledger::find_table(transaction, target).value_or(0);
  // Only a table that has been prepared since has a fingerprint.
  if (id == 0 || ledger::read_subject(transaction, target).layout_id != 0) return;
  convert_old_past(transaction, table, plan_migration(transaction, table), session);
}

void convert_old_past(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                      Session& session) {
  const std::string& target = table.subject.target;
  const std::int64_t id = ledger::find_table(transaction, target).value_or(0);
  if (!plan.stored.empty()) {
    const RowLayout layout = plan.stored_layout(transaction.describe(target));
    const auto layouts = ledger::read_layouts(transaction, id, layout);
    const MergePolicy policy = layouts.empty() ? MergePolicy{table.merge.on_change, table.merge.replace}
                                               : layouts.rbegin()->second.policy;
    ledger::Table entry = ledger::read_table(transaction, id);
    entry.layout_id = ledger::enter_layout(transaction, id, layout, policy);
    if (ledger::definition_of(transaction, target + "_history").starts_with("history"))
      entry.history_from = 0;
    ledger::write_keeping(transaction, entry);
    ledger::KeyLog log(transaction, {target, layout, entry, policy}, session.resources, 0);
    PastConverter converter(log, table);
    converter.convert_claims();
    if (transaction.has_table("_elek_journal")) {
      converter.convert_sightings();
      converter.convert_journal();
    }
    const std::int64_t lacking = ledger::count_lacking_rows(transaction, target, id);
    keep_changes_by_hand(log, table, lacking > 0, session.report);
    // An emptied table goes on lacking them, until a person has decided.
    if (lacking > 0 && transaction.integer(
                           fmt::format("SELECT 1 FROM {} LIMIT 1", transaction.dialect().table(target))) == 0)
      ledger::write_subject(transaction, target, {.fingerprint = {lacking}});
    log.finish();
  }
  for (const std::string_view old : ledger::old_past_tables)
    if ((old != "_elek_graves" || plan.stored.empty()) && transaction.has_table(old))
      transaction.execute(fmt::format("DELETE FROM {} WHERE table_id = ?", old), {id});
}

void convert_old_deletions(Transaction& transaction, const Destination& to) {
  const std::int64_t id = to.table.entry.id;
  if (!transaction.has_table("_elek_graves") ||
      transaction.integer("SELECT 1 FROM _elek_graves WHERE table_id = ? LIMIT 1", {id}) == 0)
    return;
  std::map<std::int64_t, std::string> keys;  // by hash
  judge_each(to, QuarantinedRows(transaction, to.table).rows, {},
             [&](const JudgedRow& row) { keys[ledger::key_hash(row.key)] = row.key; });
  const std::set<std::int64_t> logged = ledger::loaded_batches(transaction, id);
  const std::set<std::int64_t> undone = ledger::undone_batches(transaction, id);
  std::vector<LogEntry> entries;
  transaction.query("SELECT key_hash, batch_id, line FROM _elek_graves WHERE table_id = ?", {id},
                    [&](SqlRow row) {
                      const RowPlace place{row[1].integer(), row[2].integer()};
                      if (const auto key = keys.find(row[0].integer());
                          key != keys.end() && !logged.contains(place.batch) && !undone.contains(place.batch))
                        entries.push_back({.key = key->second,
                                           .layout_id = to.table.entry.layout_id,
                                           .lines = {{Event::Kind::deletion, place}}});
                    });
  Gate gate(transaction, to.table, to.session.resources);
  for (const LogEntry& entry : entries) gate.log.chunks.append(entry);
  gate.log.finish();
  transaction.execute("DELETE FROM _elek_graves WHERE table_id = ?", {id});
}

void drop_old_past_if_empty(LedgerPort& transaction) {
  for (const char* table : ledger::old_past_tables)
    if (transaction.has_table(table) &&
        transaction.integer(fmt::format("SELECT 1 FROM {} LIMIT 1", table)) != 0)
      return;
  transaction.lock_ledger();
  for (const char* table : ledger::old_past_tables)
    transaction.execute(fmt::format("DROP TABLE IF EXISTS {}", table));
}

}  // namespace elek
