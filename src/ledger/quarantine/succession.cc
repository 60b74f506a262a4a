#include "ledger/quarantine/succession.h"

#include <deque>

#include <fmt/ranges.h>

#include "base/text.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/totals.h"

namespace elek::ledger {
namespace {

// A condition for the batches that replace one another; empty if this is no such batch. A name without a
// date, such as latest.csv, may hold other rows each time, unless it replaces its own.
std::string lineage_of(const Batch& batch, Replace replace) {
  if (batch.kind == BatchKind::extract)
    return fmt::format("source_id = {} AND kind = 'extract'", std::to_underlying(batch.source_id));
  return batch.file_id != 0 && (batch.file_date || replace != Replace::none)
             ? fmt::format("file_id = {}", batch.file_id)
             : "";
}

// Rejected entries only. `batches` is a condition.
void turn_entries(LedgerPort& transaction, const std::string& batches, std::string_view state,
                  const std::string& changes) {
  const std::string which = fmt::format("state = '{}' AND fate <> 'unverified' AND raw IS NOT NULL", state);
  for (const std::int64_t id :
       transaction.integers(fmt::format("SELECT DISTINCT batch_id FROM _elek_quarantine WHERE {} AND "
                                        "batch_id IN (SELECT id FROM _elek_batches WHERE {})",
                                        which, batches)))
    update_entries(transaction, id, which, changes);
}

// By the id of an entry: where it is, and then where else it has been. Each is a batch and a line.
using Places = std::vector<std::pair<std::int64_t, std::int64_t>>;

std::map<std::int64_t, Places> read_places(LedgerPort& transaction, std::int64_t table_id) {
  std::map<std::int64_t, Places> all;
  transaction.query(
      "SELECT q.id, batch_id, line, other_places FROM _elek_quarantine q JOIN _elek_batches b ON b.id = "
      "batch_id WHERE table_id = ? AND other_places IS NOT NULL AND q.state IN ('open', 'discarded', "
      "'undone') AND raw IS NOT NULL",
      {table_id}, [&](SqlRow row) {
        Places& places = all[row[0].integer()] = {{row[1].integer(), row[2].integer()}};
        const auto listed = split(row[3].bytes(), ' ');
        // What follows the last space is empty, or was cut off.
        for (const std::string_view place : std::span(listed).first(listed.size() - 1))
          places.emplace_back(SqlValue(split(place, ':')[0]).integer(),
                              SqlValue(split(place, ':')[1]).integer());
      });
  return all;
}

}  // namespace

void supersede_entries(LedgerPort& transaction, const Batch& batch, Replace replace) {
  if (const std::int64_t cut = batch.extras.mended_batch; cut != 0)
    update_entries(transaction, cut,
                   fmt::format("state = 'open' AND fate <> 'unverified' AND line = {}",
                               read_batch(transaction, cut).extras.last_line),
                   closing_as("superseded"));
  const std::string lineage = lineage_of(batch, replace);
  if (lineage.empty() || (batch.version == 1 && !batch.is_whole)) return;
  // Each version has done this for those before it.
  const std::int64_t first =
      replace == Replace::none
          ? 0
          : transaction.integer(fmt::format("SELECT id FROM _elek_batches WHERE {} AND id < {} AND state = "
                                            "'committed' ORDER BY id DESC LIMIT 1",
                                            lineage, batch.id));
  turn_entries(transaction, fmt::format("{} AND id >= {} AND id < {}", lineage, first, batch.id), "open",
               closing_as("superseded"));
  if (batch.file_id == 0) return;
  for (const Batch& earlier : batches_of_file(transaction, batch.file_id, first)) {
    Counts counts = earlier.counts;
    counts.lost = 0;
    if (replace != Replace::none) counts[Fate::stale] += std::exchange(counts[Fate::unverified], 0);
    if (earlier.id == batch.id || counts == earlier.counts) continue;
    if (replace != Replace::none)
      update_entries(transaction, earlier.id, "state = 'open'", closing_as("superseded"));
    write_counts(transaction, earlier, counts);
  }
}

void resettle_entries(LedgerPort& transaction, const Batch& batch, Replace replace) {
  const std::string lineage = lineage_of(batch, replace);
  if (lineage.empty()) return;
  const std::int64_t last =
      transaction.integer(fmt::format("SELECT max(id) FROM _elek_batches WHERE {} AND state IN ('committed', "
                                      "'halted') AND (kind = 'file' OR is_whole = 1)",
                                      lineage));
  turn_entries(transaction,
               fmt::format("{} AND id >= {} AND state NOT IN ('undone', 'superseded')", lineage, last),
               "superseded", "state = 'open', closed_at = NULL");
  turn_entries(transaction, fmt::format("{} AND id < {}", lineage, last), "open", closing_as("superseded"));
}

bool inherit_fixes(LedgerPort& transaction, const Batch& batch, std::int64_t run_id) {
  transaction.execute(
      "UPDATE _elek_quarantine AS q SET fixed = earlier.fixed, fixed_by = earlier.fixed_by, fixed_columns = "
      "earlier.fixed_columns, fixed_in = ? FROM _elek_quarantine earlier "
      "WHERE q.batch_id = ? AND q.fate <> 'unverified' AND q.raw = earlier.raw AND earlier.id IN (SELECT "
      "min(id) FROM _elek_quarantine WHERE state = 'replayed' AND fixed IS NOT NULL AND batch_id IN (SELECT "
      "id FROM _elek_batches WHERE file_id = ? AND id <> ? AND header = ?) GROUP BY raw HAVING "
      "count(DISTINCT fixed) = 1)",
      {run_id, batch.id, batch.file_id, batch.id, Blob{batch.header}});
  return transaction.integer("SELECT 1 FROM _elek_quarantine WHERE batch_id = ? AND fixed_in = ? LIMIT 1",
                             {batch.id, run_id}) != 0;
}

std::int64_t take_over_entries(LedgerPort& transaction, const Batch& batch) {
  constexpr std::size_t places_bytes_max = 600;  // enough for the last few dozen
  const auto ranked = [](const std::string& batches) {
    return fmt::format(
        "(SELECT id, batch_id, line, fate, reasons, raw, row_number() OVER (PARTITION BY raw ORDER BY id) AS "
        "place FROM _elek_quarantine WHERE batch_id IN ({}) AND state IN ('open', 'discarded') AND fate <> "
        "'unverified' AND coalesce(kind, 0) = 0)",
        batches);
  };
  transaction.execute(fmt::format(
      "CREATE TEMP TABLE _elek_taken AS SELECT o.id AS old_id, o.batch_id AS old_batch, n.id AS new_id, "
      "n.line, n.fate, n.reasons FROM {} AS o JOIN {} AS n ON o.raw = n.raw AND o.place = n.place",
      ranked(fmt::format("{} AND id <> {} AND quarantined + conflict > 0", batches_query(batch.source_id),
                         batch.id)),
      ranked(std::to_string(batch.id))));
  const std::int64_t count = transaction.integer("SELECT count(*) FROM _elek_taken");
  const std::set<std::int64_t> earlier = transaction.integers("SELECT DISTINCT old_batch FROM _elek_taken");
  change_batches(transaction, earlier, [&] {
    transaction.execute("DELETE FROM _elek_quarantine WHERE id IN (SELECT new_id FROM _elek_taken)");
    transaction.execute(
        fmt::format("UPDATE _elek_quarantine AS q SET batch_id = {}, line = t.line, fate = t.fate, reasons = "
                    "t.reasons, other_places = substr(q.batch_id || ':' || q.line || ' ' || "
                    "coalesce(q.other_places, ''), 1, {}) FROM _elek_taken t WHERE q.id = t.old_id",
                    batch.id, places_bytes_max));
  });
  for (const std::int64_t id : earlier) update_batch(transaction, id, {});
  transaction.execute("DROP TABLE _elek_taken");
  return count;
}

void rehome_entries(LedgerPort& transaction, std::int64_t table_id) {
  const std::map<std::int64_t, Batch> batches =
      read_batches(transaction, former_homes(transaction, table_id));
  std::set<std::int64_t> touched;
  std::deque<std::string> texts;
  std::vector<SqlValue> moves;
  for (auto& [id, places] : read_places(transaction, table_id)) {
    const auto now_at = places[0];
    std::ranges::sort(places, std::greater());
    const auto home = std::ranges::find_if(
        places, [&](const auto& place) { return batches.at(place.first).is_committed(); });
    if (home == places.end() || *home == now_at) continue;
    std::string& others = texts.emplace_back();
    for (const auto& place : places)
      if (place != *home) others += fmt::format("{}:{} ", place.first, place.second);
    moves.insert(moves.end(), {id, home->first, home->second, others});
    touched.insert({now_at.first, home->first});
  }
  if (moves.empty()) return;
  transaction.execute("CREATE TEMP TABLE _elek_moved (id BIGINT, batch_id BIGINT, line BIGINT, places TEXT)");
  transaction.insert("_elek_moved", std::array<std::string_view, 4>{"id", "batch_id", "line", "places"},
                     moves);
  change_batches(transaction, touched, [&] {
    transaction.execute(
        "UPDATE _elek_quarantine AS q SET batch_id = m.batch_id, line = m.line, other_places = m.places, "
        "state = CASE WHEN q.state = 'undone' THEN 'open' ELSE q.state END, closed_at = CASE WHEN q.state = "
        "'discarded' THEN q.closed_at END FROM _elek_moved m WHERE q.id = m.id");
  });
  for (const std::int64_t id : touched) update_batch(transaction, id, {});
  transaction.execute("DROP TABLE _elek_moved");
}

std::set<std::int64_t> former_homes(LedgerPort& transaction, std::int64_t table_id) {
  std::set<std::int64_t> ids;
  for (const auto& [id, places] : read_places(transaction, table_id))
    for (const auto& [batch_id, line] : places) ids.insert(batch_id);
  return ids;
}

}  // namespace elek::ledger
