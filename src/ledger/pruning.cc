#include "ledger/pruning.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "ledger/publishing/changes.h"
#include "ledger/totals.h"

namespace elek::ledger {
namespace {

std::int64_t remove(LedgerPort& transaction, const std::string& rows) {
  const std::int64_t count = transaction.integer("SELECT count(*) FROM " + rows);
  if (count != 0) transaction.execute("DELETE FROM " + rows);
  return count;
}

// A query for the old batches that nothing can change any more.
std::string settled_batches(std::int64_t table_id, Micros before, Micros undoable_from = 0) {
  return fmt::format(
      "SELECT id FROM _elek_batches WHERE table_id = {0} AND recorded_at <= {1} AND state NOT IN ('held', "
      "'halted') AND unverified = 0 AND id NOT IN (SELECT batch_id FROM _elek_writes WHERE table_id = {0} "
      "AND logged_at >= {2})",
      table_id, quote_text(timestamp_text(before)), undoable_from);
}

class BatchChooser {
 public:
  BatchChooser(LedgerPort& transaction, std::int64_t table_id, const std::string& target)
      : transaction_(transaction), table_id_(table_id), table_(transaction.dialect().table(target)) {}

  std::map<std::int64_t, std::int64_t> choose(Micros before, const std::set<std::int64_t>& in_use) {
    unneeded_ = transaction_.integers(
        fmt::format("SELECT id FROM _elek_batches WHERE id IN ({}) AND id < (SELECT max(id) FROM "
                    "_elek_batches) AND id NOT IN (SELECT batch_id FROM _elek_quarantine) "
                    "AND id NOT IN (SELECT batch_id FROM _elek_decisions) AND name NOT IN "
                    "(SELECT batch FROM _elek_incident_batches b JOIN _elek_incidents i ON i.id = "
                    "b.incident_id WHERE i.closed_at IS NULL)",
                    settled_batches(table_id_, before)));
    std::erase_if(unneeded_, [&](std::int64_t id) { return in_use.contains(id); });
    choose_old_versions();
    join_ranges();
    join_extracts();
    return std::move(chosen_);
  }

 private:
  // A file's last version is its position, and the first of each generation may say what identifies its rows.
  void choose_old_versions() {
    std::set<std::int64_t> versions = transaction_.integers(
        fmt::format("SELECT b.id FROM _elek_batches b JOIN _elek_batches last ON last.file_id = "
                    "b.file_id JOIN _elek_files f ON f.settled_id = last.id "
                    "WHERE b.table_id = {} AND b.id <> last.id AND (b.state = 'superseded' OR "
                    "(b.generation = last.generation AND last.state = 'committed'))",
                    table_id_));
    std::erase_if(versions, [&](std::int64_t id) { return !unneeded_.contains(id); });
    if (versions.empty()) return;
    const std::set<std::int64_t> with_rows = transaction_.integers(
        fmt::format("SELECT DISTINCT _elek_batch FROM {} WHERE _elek_batch BETWEEN {} AND {}", table_,
                    *versions.begin(), *versions.rbegin()));
    for (const std::int64_t id : versions)
      if (!with_rows.contains(id)) chosen_[id] = 0;
  }

  // Ranges that follow each other in a partition become the first of them, whose lines are offsets too.
  void join_ranges() {
    constexpr std::int64_t offsets_max = 100'000;  // so that a backfill can read it again
    struct Joined {
      std::int64_t id;
      std::string kin;
      std::int64_t first;
      std::int64_t next;
      bool has_grown = false;
    };
    std::vector<Joined> ranges;
    bool may_join = false;
    transaction_.query(
        "SELECT b.id, b.source_id || ' ' || r.topic || ' ' || r.number || ' ' || coalesce(b.epoch, 0) || ' ' "
        "|| b.generation, "
        "first_offset, next_offset, state FROM _elek_batches b JOIN _elek_ranges r ON r.batch_id = b.id "
        "WHERE table_id = ? AND state <> 'superseded' ORDER BY b.source_id, r.topic, r.number, b.epoch, "
        "first_offset",
        {table_id_}, [&](SqlRow row) {
          const bool is_free = unneeded_.contains(row[0].integer()) && row[4].bytes() == "committed";
          if (is_free && may_join && ranges.back().kin == row[1].bytes() &&
              row[3].integer() - ranges.back().first <= offsets_max) {
            chosen_[row[0].integer()] = ranges.back().id;
            ranges.back().next = row[3].integer();
            ranges.back().has_grown = true;
          } else if (is_free) {
            ranges.push_back({row[0].integer(), row[1].text(), row[2].integer(), row[3].integer()});
          }
          may_join = is_free;
        });
    for (const Joined& range : ranges)
      if (range.has_grown)
        transaction_.execute("UPDATE _elek_ranges SET next_offset = ? WHERE batch_id = ?",
                             {range.next, range.id});
  }

  // Likewise, but their lines then repeat.
  void join_extracts() {
    std::map<SourceId, Batch*> firsts;
    for (Batch& batch : batches_of_table(transaction_, table_id_)) {
      Batch*& first = firsts[batch.source_id];
      if (batch.state == "superseded") continue;
      if (batch.kind != BatchKind::extract || !batch.is_committed() || !unneeded_.contains(batch.id)) {
        first = nullptr;
      } else if (first == nullptr || first->generation != batch.generation) {
        first = &batch;
      } else {
        chosen_[batch.id] = first->id;
        if (!std::exchange(first->lines_repeat, true))
          update_batch(transaction_, first->id, {{"lines_repeat", true}});
      }
    }
  }

  LedgerPort& transaction_;
  std::int64_t table_id_;
  std::string table_;
  std::set<std::int64_t> unneeded_;
  std::map<std::int64_t, std::int64_t> chosen_;
};

}  // namespace

// A batch's reasons are recounted from its entries, so these go only once none can change. An edit stays for
// as long as its file may come again with the same fault.
std::int64_t prune_entries(LedgerPort& transaction, std::int64_t table_id, Micros before,
                           Micros undoable_from) {
  // A discarded conflict is kept out by its entry, for as long as its row is in the key log.
  const std::string batches = fmt::format(
      "SELECT batch_id FROM _elek_quarantine WHERE batch_id IN ({}) GROUP BY batch_id HAVING "
      "max(coalesce(closed_at, '9999')) <= {} AND (count(fixed) = 0 OR batch_id NOT IN (SELECT "
      "coalesce(settled_id, 0) FROM _elek_files)) AND (count(CASE WHEN fate = 'conflict' THEN 1 END) = 0 OR "
      "batch_id NOT IN (SELECT batch_id FROM _elek_writes WHERE table_id = {}))",
      settled_batches(table_id, before, undoable_from), quote_text(timestamp_text(before)), table_id);
  remove(transaction, fmt::format("_elek_envelopes WHERE batch_id IN ({})", batches));
  return remove(transaction, fmt::format("_elek_quarantine WHERE batch_id IN ({})", batches));
}

std::map<std::int64_t, std::int64_t> choose_pruned(LedgerPort& transaction, std::int64_t table_id,
                                                   const std::string& target, Micros before,
                                                   const std::set<std::int64_t>& in_use) {
  return BatchChooser(transaction, table_id, target).choose(before, in_use);
}

void prune_runs(LedgerPort& transaction, std::span<const std::string> subjects, Micros before,
                Pruned& pruned) {
  const std::string names = fmt::to_string(fmt::join(std::views::transform(subjects, quote_text), ", "));
  const std::string is_old = "coalesce(finished_at, started_at) <= " + quote_text(timestamp_text(before));
  const std::string of_old_runs = fmt::format("run_id IN (SELECT id FROM _elek_runs WHERE {})", is_old);
  pruned.checks +=
      remove(transaction,
             fmt::format("_elek_checks WHERE subject IN ({}) AND standing = 0 AND {}", names, of_old_runs));
  const std::string builds = fmt::format(
      "_elek_builds WHERE model IN ({}) AND {} AND id NOT IN (SELECT max(id) FROM _elek_builds GROUP BY "
      "model, published, computed = 'nothing')",
      names, of_old_runs);
  remove(transaction, fmt::format("_elek_build_steps WHERE build_id IN (SELECT id FROM {})", builds));
  remove(transaction, builds);
  // A follower may have been at work for any time. The last run stays so that no id comes twice.
  pruned.runs += remove(transaction, fmt::format("_elek_runs WHERE {} AND id NOT IN (SELECT run_id FROM "
                                                 "_elek_checks) AND id < (SELECT max(id) FROM _elek_runs) "
                                                 "AND (finished_at IS NOT NULL OR command <> 'follow')",
                                                 is_old));
}

Micros pruned_at(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integer("SELECT pruned_at FROM _elek_tables WHERE id = ?", {table_id});
}

void take_from_pruned(LedgerPort& transaction, std::int64_t table_id, std::int64_t rows) {
  Totals totals = read_pruned(transaction, table_id);
  for (const Fate fate :
       {Fate::loaded, Fate::updated, Fate::duplicate, Fate::stale, Fate::quarantined, Fate::conflict}) {
    const std::int64_t taken = std::min(rows, totals.counts[fate]);
    totals.counts[fate] -= taken;
    totals.counts.received -= taken;
    rows -= taken;
  }
  write_pruned(transaction, table_id, totals);
}

void count_as_quarantined(LedgerPort& transaction, std::int64_t batch_id, std::int64_t rows) {
  const Batch batch = read_batch(transaction, batch_id);
  Counts counts = batch.counts;
  counts[Fate::quarantined] += rows;
  for (const Fate fate : {Fate::loaded, Fate::updated, Fate::duplicate, Fate::stale}) {
    const std::int64_t taken = std::min(rows, counts[fate]);
    counts[fate] -= taken;
    rows -= taken;
  }
  counts.received += rows;
  if (rows != 0) take_from_pruned(transaction, batch.table_id, rows);
  write_counts(transaction, batch, counts);
}

}  // namespace elek::ledger
