#include "ledger/past/pruning.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "ledger/audit/changes.h"
#include "ledger/format.h"
#include "ledger/past/journal.h"
#include "ledger/sums.h"

namespace elek::ledger {
namespace {

using Ids = std::set<std::int64_t>;

void add_ids(LedgerPort& transaction, const std::string& query, Ids& ids) {
  transaction.query(query, {}, [&](SqlRow row) { ids.insert(row[0].integer()); });
}

std::int64_t remove(LedgerPort& transaction, const std::string& rows) {
  const std::int64_t count = transaction.integer("SELECT count(*) FROM " + rows);
  if (count != 0) transaction.execute("DELETE FROM " + rows);
  return count;
}

struct Totals {
  std::int64_t batches = 0;
  Counts counts;
};

Totals read_pruned(LedgerPort& transaction, std::int64_t table_id) {
  Totals totals;
  transaction.query(
      fmt::format("SELECT batches, {} FROM _elek_totals WHERE table_id = ?", count_columns("{}")), {table_id},
      [&](SqlRow row) { totals = {row[0].integer(), read_counts(row.subspan(1))}; });
  return totals;
}

void write_pruned(LedgerPort& transaction, std::int64_t table_id, const Totals& totals) {
  std::vector<SqlValue> values{table_id, now(), totals.batches};
  append_counts(values, totals.counts);
  transaction.execute("DELETE FROM _elek_totals WHERE table_id = ?", {table_id});
  transaction.run(fmt::format("INSERT INTO _elek_totals VALUES ({})", placeholders(values.size())), values,
                  {});
}

class TablePruner {
 public:
  TablePruner(Transaction& transaction, std::int64_t table_id, const std::string& target, Micros before)
      : transaction_(transaction),
        table_id_(table_id),
        target_(target),
        table_(transaction.dialect().table(target)),
        before_(quote_text(timestamp_text(before))) {}

  // A batch's reasons are recounted from its entries, so these go only once none can change. An edit stays
  // for as long as its file may come again with the same fault.
  std::int64_t remove_closed_entries() {
    const std::string batches = fmt::format(
        "SELECT batch_id FROM _elek_quarantine WHERE batch_id IN ({}) GROUP BY batch_id HAVING "
        "max(coalesce(closed_at, '9999')) <= {} "
        "AND (count(fixed) = 0 OR batch_id NOT IN (SELECT coalesce(settled_id, 0) FROM _elek_files))",
        settled_, before_);
    for (const char* beside : {"_elek_envelopes", "_elek_record_kinds"})
      remove(transaction_, fmt::format("{} WHERE batch_id IN ({})", beside, batches));
    return remove(transaction_, fmt::format("_elek_quarantine WHERE batch_id IN ({})", batches));
  }

  std::int64_t fold_batches(bool has_history) {
    add_ids(transaction_,
            fmt::format("SELECT id FROM _elek_batches WHERE id IN ({}) AND id < (SELECT max(id) FROM "
                        "_elek_batches) AND id NOT IN (SELECT batch_id FROM _elek_quarantine) "
                        "AND id NOT IN (SELECT batch_id FROM _elek_decisions) AND id NOT IN (SELECT batch_id "
                        "FROM _elek_claims) AND name NOT IN "
                        "(SELECT batch FROM _elek_incident_batches b JOIN _elek_incidents i ON i.id = "
                        "b.incident_id WHERE i.closed_at IS NULL)",
                        settled_),
            unneeded_);
    spare_those_in_the_journal();
    transaction_.execute("CREATE TEMP TABLE _elek_folded (gone BIGINT, kept BIGINT)");
    if (!has_history) choose_old_versions();
    join_ranges();
    if (!has_history) join_extracts();
    if (!folded_.empty())
      transaction_.insert("_elek_folded", std::array<std::string_view, 2>{"gone", "kept"}, folded_);
    add_to_totals();
    if (has_joined_)
      for (const auto& [table, column] :
           {std::pair{table_, "_elek_batch"}, {"_elek_sightings", "batch_id"}, {"_elek_graves", "batch_id"}})
        transaction_.execute(fmt::format(
            "UPDATE {0} AS t SET {1} = f.kept FROM _elek_folded f WHERE t.{1} = f.gone", table, column));
    // Exports find their rows by batch.
    if (has_joined_) note_changes(transaction_, target_, {}, SliceSet::everything());
    for (const char* rows :
         {"_elek_reasons WHERE batch_id", "_elek_repairs WHERE batch_id", "_elek_ranges WHERE batch_id",
          "_elek_samples WHERE batch_id", "_elek_batches WHERE id"})
      transaction_.execute(fmt::format("DELETE FROM {} IN (SELECT gone FROM _elek_folded)", rows));
    transaction_.execute("DROP TABLE _elek_folded");
    return std::ssize(folded_) / 2;
  }

  void remove_spent_notes() {
    // The breaker looks at the last hundred, and a tombstone only keeps rows out that wait in quarantine.
    remove(transaction_, fmt::format("_elek_scales WHERE table_id = {0} AND batch_id < (SELECT min(batch_id) "
                                     "FROM (SELECT DISTINCT batch_id FROM _elek_scales "
                                     "WHERE table_id = {0} ORDER BY batch_id DESC LIMIT 200) AS recent)",
                                     table_id_));
    remove(transaction_,
           fmt::format("_elek_graves WHERE batch_id IN ({}) AND NOT EXISTS (SELECT 1 FROM _elek_quarantine q "
                       "JOIN _elek_batches b "
                       "ON b.id = q.batch_id WHERE b.table_id = {} AND q.state IN ('open', 'undone'))",
                       settled_, table_id_));
  }

 private:
  // An undo may bring their rows back.
  void spare_those_in_the_journal() {
    if (unneeded_.empty()) return;
    for (const JournalStep& step : read_steps(transaction_, table_id_))
      if (step.swept) unneeded_.erase(step.earlier);
    read_entries(
        transaction_, table_id_, [&](std::int64_t) { return !unneeded_.empty(); },
        [&](std::int64_t, const JournalEntry& entry, std::string_view) {
          if (entry.before) unneeded_.erase(entry.before->batch);
        });
  }

  // A file's last version is its position, and the first of each generation may say what identifies its rows.
  void choose_old_versions() {
    Ids versions;
    add_ids(transaction_,
            fmt::format("SELECT b.id FROM _elek_batches b JOIN _elek_batches last ON last.file_id = "
                        "b.file_id JOIN _elek_files f ON f.settled_id = last.id "
                        "WHERE b.table_id = {} AND b.id <> last.id AND (b.state = 'superseded' OR "
                        "(b.generation = last.generation AND last.state = 'committed'))",
                        table_id_),
            versions);
    std::erase_if(versions, [&](std::int64_t id) { return !unneeded_.contains(id); });
    if (versions.empty()) return;
    Ids with_rows;
    add_ids(transaction_,
            fmt::format("SELECT DISTINCT _elek_batch FROM {} WHERE _elek_batch BETWEEN {} AND {}", table_,
                        *versions.begin(), *versions.rbegin()),
            with_rows);
    for (const std::int64_t id : versions)
      if (!with_rows.contains(id)) folded_.insert(folded_.end(), {id, 0});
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
        "SELECT b.id, r.topic || ' ' || r.number || ' ' || b.file_date || ' ' || b.generation, first_offset, "
        "next_offset, state FROM _elek_batches b "
        "JOIN _elek_ranges r ON r.batch_id = b.id WHERE table_id = ? AND state <> 'superseded' ORDER BY "
        "r.topic, r.number, b.file_date, first_offset",
        {table_id_}, [&](SqlRow row) {
          const bool is_free = unneeded_.contains(row[0].integer()) && row[4].bytes() == "committed";
          if (is_free && may_join && ranges.back().kin == row[1].bytes() &&
              row[3].integer() - ranges.back().first <= offsets_max) {
            folded_.insert(folded_.end(), {row[0].integer(), ranges.back().id});
            ranges.back().next = row[3].integer();
            has_joined_ = ranges.back().has_grown = true;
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

  // Likewise, but their lines then repeat, which only a history would mind.
  void join_extracts() {
    const Batch* first = nullptr;
    for (const Batch& batch : batches_of_table(transaction_, table_id_)) {
      if (batch.state == "superseded") continue;
      if (batch.kind != BatchKind::extract || !batch.is_committed() || !unneeded_.contains(batch.id)) {
        first = nullptr;
      } else if (first == nullptr || first->generation != batch.generation) {
        first = &batch;
      } else {
        folded_.insert(folded_.end(), {batch.id, first->id});
        has_joined_ = true;
      }
    }
  }

  void add_to_totals() {
    constexpr std::string_view counted =
        "(SELECT gone FROM _elek_folded JOIN _elek_batches b ON b.id = gone WHERE b.state <> 'superseded')";
    Totals totals = read_pruned(transaction_, table_id_);
    transaction_.query(
        fmt::format(
            "SELECT count(CASE WHEN state = 'committed' THEN 1 END), {} FROM _elek_batches WHERE id IN {}",
            count_columns("sum({})"), counted),
        {}, [&](SqlRow row) {
          totals.batches += row[0].integer();
          totals.counts += read_counts(row.subspan(1));
        });
    write_pruned(transaction_, table_id_, totals);
    transaction_.execute(fmt::format("UPDATE _elek_reasons SET batch_id = ? WHERE batch_id IN {}", counted),
                         {-table_id_});
    write_reasons(transaction_, -table_id_, read_reasons(transaction_, -table_id_));
    transaction_.execute(fmt::format("UPDATE _elek_repairs SET batch_id = ? WHERE batch_id IN {} AND "
                                     "batch_id IN (SELECT id FROM _elek_batches WHERE state = 'committed')",
                                     counted),
                         {-table_id_});
    const Repairs repairs = read_repairs(transaction_, -table_id_);
    transaction_.execute("DELETE FROM _elek_repairs WHERE batch_id = ?", {-table_id_});
    add_repairs(transaction_, -table_id_, repairs);
  }

  Transaction& transaction_;
  std::int64_t table_id_;
  std::string target_;
  std::string table_;
  std::string before_;
  // A query for the old batches that nothing can change any more.
  std::string settled_ = fmt::format(
      "SELECT id FROM _elek_batches WHERE table_id = {0} AND recorded_at <= {1} AND state NOT IN ('held', "
      "'halted') AND unverified = 0 "
      "AND id NOT IN (SELECT batch_id FROM _elek_journal WHERE table_id = {0})",
      table_id_, before_);
  Ids unneeded_;
  std::vector<SqlValue> folded_;  // each batch that goes, and the one that takes its rows
  bool has_joined_ = false;
};

}  // namespace

void prune_table(Transaction& transaction, std::int64_t table_id, const std::string& target, bool has_history,
                 Micros before, Pruned& pruned) {
  drop_all_sums(transaction, table_id);
  TablePruner pruner(transaction, table_id, target, before);
  pruned.entries += pruner.remove_closed_entries();
  pruner.remove_spent_notes();
  pruned.batches += pruner.fold_batches(has_history);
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
  remove(transaction, fmt::format("_elek_steps WHERE build_id IN (SELECT id FROM {})", builds));
  remove(transaction, builds);
  // A follower may have been at work for any time. The last run stays so that no id comes twice.
  pruned.runs += remove(transaction, fmt::format("_elek_runs WHERE {} AND id NOT IN (SELECT run_id FROM "
                                                 "_elek_checks) AND id < (SELECT max(id) FROM _elek_runs) "
                                                 "AND (finished_at IS NOT NULL OR command <> 'follow')",
                                                 is_old));
}

Micros pruned_at(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integer("SELECT pruned_at FROM _elek_totals WHERE table_id = ?", {table_id});
}

void count_as_quarantined(LedgerPort& transaction, std::int64_t batch_id, std::int64_t rows) {
  const Batch batch = read_batch(transaction, batch_id);
  Counts counts = batch.counts;
  counts[Fate::quarantined] += rows;
  const auto take_from = [&](Counts& from) {
    for (const Fate fate : {Fate::loaded, Fate::updated, Fate::duplicate, Fate::stale}) {
      const std::int64_t taken = std::min(rows, from[fate]);
      from[fate] -= taken;
      rows -= taken;
    }
  };
  take_from(counts);
  if (rows != 0) {
    Totals totals = read_pruned(transaction, batch.table_id);
    totals.counts.received -= rows;
    counts.received += rows;
    take_from(totals.counts);
    write_pruned(transaction, batch.table_id, totals);
  }
  write_counts(transaction, batch, counts);
}

}  // namespace elek::ledger
