#include "ledger/past/expiry.h"

#include <fmt/format.h>

#include "ledger/past/past_reader.h"

namespace elek::ledger {
namespace {

std::int64_t first_needed_write(KeyLog& log, Micros before) {
  const auto least = [&](const char* column, const char* which, std::int64_t bound) {
    return log.transaction.integer(
        fmt::format("SELECT min({}) FROM _elek_writes WHERE table_id = ? AND {}", column, which),
        {log.table.entry.id, bound});
  };
  std::int64_t first = least("id", "logged_at >= ?", before);
  if (first == 0) return log.last_id + 1;
  for (std::int64_t reached = 0;
       (reached = least("first_refolded", "first_refolded > 0 AND id >= ?", first)) != 0 && reached < first;)
    first = reached;
  return first;
}

// Another sender may bring an older row at any time, and a log a change that lacks a rejected one's values.
void add_marks(const Past& past, const KeyState& state, LogEntry& entry) {
  if (state.deletion) entry.lines.push_back({Event::Kind::deletion, *state.deletion});
  std::optional<RowPlace> left_out = past.left_out;
  for (const Event& event : past.events)
    if (event.kind == Event::Kind::rejected || event.standing == Event::Standing::undone)
      left_out = std::max(left_out, std::optional(event.place()));
  if (left_out) entry.lines.push_back({Event::Kind::rejected, *left_out});
}

// What each file or sender has for a key is needed for as long as another's row may be taken back.
void keep_offers(KeyLog& log, std::int64_t first_kept) {
  WantedKeys wanted(log);
  wanted.add_logged();
  if (!log.echoes.anchors(fmt::format("write_id < {}", first_kept)).empty()) wanted.add_stored("true");
  KeyGroups<char> kept(log.resources.sixteenths(1));
  const auto rows = log.transaction.read_rows(log.table.target, log.table.layout);
  LogEntry entry{.layout_id = log.table.entry.layout_id};
  Buffer body;
  PastReader(log, *rows, {}, first_kept).read(wanted, [&](Past& past) {
    entry.key = past.first.key;
    entry.lines.clear();
    const KeyState state = log.fold.run(past);
    if (log.table.policy.is_shared) add_marks(past, state, entry);
    for (const StoredRow& offer : state.offers)
      entry.lines.push_back(
          {Event::Kind::put, {offer.batch, offer.line}, 0, entry.content_of(offer, past.now)});
    if (entry.lines.empty()) return;
    body.clear();
    entry.append_to(body);
    kept.add(0, entry.key, body.view());
  });
  log.chunks.remove(fmt::format("last_write < {}", first_kept));
  log.chunks.rewrite("true", [&](const LogEntry& other) { return other.write >= first_kept; });
  kept.read(0, [&](auto groups) {
    for (const auto& [key, items] : groups) {
      entry.key = key;
      entry.read(items[0].row.substr(key.size()));
      log.chunks.append(entry);
    }
  });
}

// A deletion keeps out the older rows that wait in quarantine.
void keep_marks(KeyLog& log, std::int64_t first_kept, Expiry expiry) {
  const std::int64_t table_id = log.table.entry.id;
  const bool rows_wait = log.transaction.integer(
                             "SELECT 1 FROM _elek_quarantine q JOIN _elek_batches b ON b.id = q.batch_id "
                             "WHERE b.table_id = ? AND q.state IN ('open', 'undone') LIMIT 1",
                             {table_id}) != 0;
  const bool has_undone =
      log.transaction.integer("SELECT 1 FROM _elek_batches WHERE table_id = ? AND state = 'undone' LIMIT 1",
                              {table_id}) != 0;
  if (!has_undone) log.chunks.remove(fmt::format("last_write < {} AND has_marks = 0", first_kept));
  WriteCache writes(log.transaction, table_id, log.layouts(), log.batches, {});
  log.chunks.rewrite(expiry == Expiry::now ? fmt::format("has_marks = 1 OR first_write < {}", first_kept)
                                           : fmt::format("first_write < {}", first_kept),
                     [&](LogEntry& entry) {
                       if (entry.write >= first_kept) return true;
                       if (entry.write != 0)
                         log.reduce_to_marks(entry, log.batches[writes[entry.write].batch_id]);
                       std::erase_if(entry.lines, [&](const LogEntry::Line& line) {
                         return line.kind != Event::Kind::rejected &&
                                (line.kind != Event::Kind::deletion || !rows_wait);
                       });
                       return !entry.lines.empty();
                     });
}

}  // namespace

bool has_writes_before(LedgerPort& transaction, std::int64_t table_id, Micros before) {
  return transaction.integer(
             "SELECT 1 FROM (SELECT logged_at FROM _elek_writes WHERE table_id = ? ORDER BY id LIMIT 1) AS "
             "oldest WHERE logged_at < ?",
             {table_id, before}) != 0;
}

void expire_writes(KeyLog& log, Micros before, Expiry expiry) {
  const bool may_wait = expiry == Expiry::if_cheap;
  constexpr std::int64_t few_chunks = 16;
  const std::int64_t table_id = log.table.entry.id;
  if (may_wait && !has_writes_before(log.transaction, table_id, before - day) &&
      log.chunks.has("true", few_chunks))
    return;
  const std::int64_t first_kept = first_needed_write(log, before);
  if (may_wait && log.transaction.integer("SELECT min(id) FROM _elek_writes WHERE table_id = ?",
                                          {table_id}) >= first_kept)
    return;
  if (log.fold.keeps_offers) {
    keep_offers(log, first_kept);
  } else {
    keep_marks(log, first_kept, expiry);
  }
  const Micros last_expired = log.transaction.integer(
      "SELECT max(logged_at) FROM _elek_writes WHERE table_id = ? AND id < ?", {table_id, first_kept});
  log.transaction.execute("UPDATE _elek_tables SET past_from = ? WHERE id = ? AND coalesce(past_from, 0) < ?",
                          {last_expired, table_id, last_expired});
  log.transaction.execute("DELETE FROM _elek_echoes WHERE table_id = ? AND write_id < ?",
                          {table_id, first_kept});
  log.transaction.execute("DELETE FROM _elek_writes WHERE table_id = ? AND id < ?", {table_id, first_kept});
  log.finish();
}

}  // namespace elek::ledger
