#include "ledger/totals.h"

#include <ranges>

#include <fmt/ranges.h>

#include "ledger/batches.h"
#include "ledger/format.h"
#include "ledger/schema.h"

namespace elek::ledger {
namespace {

// `which` is a condition on the batches.
Totals sum_batches(LedgerPort& transaction, const std::string& which) {
  Totals totals;
  transaction.query(fmt::format("SELECT count(CASE WHEN state = 'committed' THEN 1 END), {} FROM "
                                "_elek_batches WHERE {} AND state <> 'superseded'",
                                count_columns("sum({})"), which),
                    {}, [&](SqlRow row) {
                      totals = {.committed = row[0].integer(), .counts = read_counts(row.subspan(1))};
                    });
  transaction.query(fmt::format("SELECT id, reasons, CASE WHEN state = 'committed' THEN repairs END FROM "
                                "_elek_batches WHERE {} AND state NOT IN ('held', 'superseded', 'undone') "
                                "AND (reasons IS NOT NULL OR repairs IS NOT NULL)",
                                which),
                    {}, [&](SqlRow row) {
                      Totals own{.repairs = from_json_cell<decltype(Totals::repairs)>(row[2])};
                      for (const ReasonCount& count : from_json_cell<std::vector<ReasonCount>>(row[1]))
                        own.reasons[{count.example.column, count.example.rule}] = {count.rows,
                                                                                   row[0].integer()};
                      totals.add(own);
                    });
  totals.open_entries = transaction.integer(
      fmt::format("SELECT count(*) FROM _elek_quarantine WHERE state = 'open' AND fate <> 'unverified' AND "
                  "batch_id IN (SELECT id FROM _elek_batches WHERE {} AND quarantined + conflict > 0)",
                  which));
  return totals;
}

struct KeptTotals {
  KeptTotals(LedgerPort& transaction, std::int64_t table_id) : transaction(transaction), table_id(table_id) {
    transaction.query("SELECT totals_through, totals FROM _elek_tables WHERE id = ?", {table_id},
                      [&](SqlRow row) {
                        through_id = row[0].integer();
                        totals = from_json_cell<Totals>(row[1]);
                      });
  }

  const Totals& extend_to(std::int64_t batch_id = std::numeric_limits<std::int64_t>::max()) {
    totals.add(sum_batches(transaction, fmt::format("table_id = {} AND id > {} AND id <= {}", table_id,
                                                    std::exchange(through_id, batch_id), batch_id)));
    return totals;
  }

  void save() const {
    transaction.execute("UPDATE _elek_tables SET totals_through = ?, totals = ? WHERE id = ?",
                        {through_id, json_text(totals), table_id});
  }

  LedgerPort& transaction;
  std::int64_t table_id;
  std::int64_t through_id = 0;
  Totals totals;
};

ReasonTally pruned_reasons(LedgerPort& transaction, std::int64_t table_id) {
  ReasonTally reasons;
  transaction.query("SELECT pruned_reasons FROM _elek_tables WHERE id = ?", {table_id},
                    [&](SqlRow row) { reasons = reasons_in(row[0], "(pruned)"); });
  return reasons;
}

// Each example is from the newest batch that still has one.
ReasonTally with_examples(LedgerPort& transaction, std::int64_t table_id, Totals totals) {
  ReasonTally tally;
  while (!totals.reasons.empty()) {
    const std::int64_t newest =
        std::ranges::max(std::views::values(totals.reasons), {}, &Totals::Reason::newest_batch).newest_batch;
    const std::int64_t batch_id = transaction.integer(
        "SELECT id FROM _elek_batches WHERE table_id = ? AND id <= ? AND reasons IS NOT NULL AND state NOT "
        "IN ('held', 'superseded', 'undone') ORDER BY id DESC LIMIT 1",
        {table_id, newest});
    if (batch_id == 0) break;
    for (ReasonCount& count : read_reasons(transaction, batch_id).sorted()) {
      const auto total = totals.reasons.extract({count.example.column, count.example.rule});
      if (!total) continue;
      count.rows = total.mapped().rows;
      tally.add(count);
    }
    for (Totals::Reason& rest : std::views::values(totals.reasons))
      rest.newest_batch = std::min(rest.newest_batch, batch_id - 1);
  }
  return tally;
}

}  // namespace

void Totals::add(const Totals& other, std::int64_t sign) {
  committed += sign * other.committed;
  open_entries += sign * other.open_entries;
  if (sign > 0) counts += other.counts;
  if (sign < 0) counts -= other.counts;
  for (const auto& [name, reason] : other.reasons) {
    Reason& own = reasons[name];
    own = {own.rows + (sign * reason.rows), std::max(own.newest_batch, reason.newest_batch)};
    if (own.rows == 0) reasons.erase(name);
  }
  for (const auto& [column, values] : other.repairs) {
    repairs[column] += sign * values;
    if (repairs[column] == 0) repairs.erase(column);
  }
}

void read_totals(LedgerPort& transaction, std::int64_t table_id, TableReport& report) {
  Totals totals = KeptTotals(transaction, table_id).extend_to();
  report.reasons = with_examples(transaction, table_id, totals);
  report.reasons.add(pruned_reasons(transaction, table_id));
  totals.add(read_pruned(transaction, table_id));
  report.counts = totals.counts;
  report.counts.forgotten =
      transaction.integer("SELECT forgotten_rows FROM _elek_tables WHERE id = ?", {table_id});
  report.batches.committed = totals.committed;
  report.open_quarantine = totals.open_entries;
  report.repairs = {totals.repairs};
}

std::map<SourceId, Totals> totals_by_source(LedgerPort& transaction, std::int64_t table_id) {
  std::map<SourceId, Totals> totals;
  transaction.query(fmt::format("SELECT source_id, count(CASE WHEN state = 'committed' THEN 1 END), {} FROM "
                                "_elek_batches WHERE table_id = ? AND state <> 'superseded' GROUP BY 1",
                                count_columns("sum({})")),
                    {table_id}, [&](SqlRow row) {
                      totals[SourceId{row[0].integer()}] = {.committed = row[1].integer(),
                                                            .counts = read_counts(row.subspan(2))};
                    });
  return totals;
}

std::int64_t count_open_quarantine(LedgerPort& transaction, std::int64_t table_id) {
  return KeptTotals(transaction, table_id).extend_to().open_entries;
}

void extend_totals(LedgerPort& transaction, std::int64_t table_id) {
  constexpr std::int64_t worth_keeping = 1000;
  constexpr std::int64_t likely_to_change = 100;  // of the newest
  KeptTotals kept(transaction, table_id);
  const auto later_batch = [&](std::string_view order, std::int64_t skipped) {
    return transaction.integer(
        fmt::format(
            "SELECT id FROM _elek_batches WHERE table_id = ? AND id > ? ORDER BY id {} LIMIT 1 OFFSET {}",
            order, skipped),
        {table_id, kept.through_id});
  };
  if (later_batch("ASC", worth_keeping + likely_to_change - 1) == 0) return;
  const std::int64_t through_id = later_batch("DESC", likely_to_change);
  // A stopped batch is written as a new one is.
  if (std::ranges::any_of(stopped_batches(transaction, table_id),
                          [&](const Batch& batch) { return batch.id <= through_id; }))
    return;
  kept.extend_to(through_id);
  kept.save();
}

void change_batches(LedgerPort& transaction, const std::set<std::int64_t>& ids,
                    const std::function<void()>& change) {
  const std::int64_t table_id = ids.empty() ? 0
                                            : transaction.integer(
                                                  "SELECT t.id FROM _elek_tables t JOIN _elek_batches b ON "
                                                  "b.table_id = t.id WHERE b.id = ? AND totals_through >= ?",
                                                  {*ids.rbegin(), *ids.begin()});
  if (table_id == 0) return change();
  KeptTotals kept(transaction, table_id);
  const auto add = [&](std::int64_t sign) {
    for (const auto some : std::views::chunk(ids, 5000))
      kept.totals.add(sum_batches(transaction, fmt::format("id IN ({}) AND id <= {}", fmt::join(some, ","),
                                                           kept.through_id)),
                      sign);
  };
  add(-1);
  change();
  add(1);
  kept.save();
}

void remove_batches(LedgerPort& transaction, std::int64_t table_id, const std::set<std::int64_t>& ids) {
  Totals pruned = read_pruned(transaction, table_id);
  ReasonTally reasons = pruned_reasons(transaction, table_id);
  change_batches(transaction, ids, [&] {
    for (const auto some : std::views::chunk(ids, 5000)) {
      const std::string list = fmt::to_string(fmt::join(some, ","));
      Totals gone = sum_batches(transaction, fmt::format("id IN ({})", list));
      gone.reasons.clear();
      pruned.add(gone);
      transaction.query(
          fmt::format(
              "SELECT reasons FROM _elek_batches WHERE id IN ({}) AND state NOT IN ('superseded', 'undone')",
              list),
          {}, [&](SqlRow row) { reasons.add(reasons_in(row[0], "")); });
      delete_owned(transaction, Owner::batch, list);
      transaction.execute(fmt::format("DELETE FROM _elek_batches WHERE id IN ({})", list));
    }
  });
  write_pruned(transaction, table_id, pruned);
  transaction.execute("UPDATE _elek_tables SET pruned_reasons = ?, pruned_at = ? WHERE id = ?",
                      {json_text(reasons.sorted()), now(), table_id});
}

Totals read_pruned(LedgerPort& transaction, std::int64_t table_id) {
  Totals totals;
  transaction.query("SELECT pruned_totals FROM _elek_tables WHERE id = ?", {table_id},
                    [&](SqlRow row) { totals = from_json_cell<Totals>(row[0]); });
  return totals;
}

void write_pruned(LedgerPort& transaction, std::int64_t table_id, const Totals& totals) {
  transaction.execute("UPDATE _elek_tables SET pruned_totals = ? WHERE id = ?",
                      {json_text(totals), table_id});
}

bool totals_agree(LedgerPort& transaction, std::int64_t table_id) {
  return KeptTotals(transaction, table_id).extend_to() ==
         sum_batches(transaction, fmt::format("table_id = {}", table_id));
}

void recount_totals(LedgerPort& transaction, std::int64_t table_id) {
  transaction.execute("UPDATE _elek_tables SET totals_through = NULL, totals = NULL WHERE id = ?",
                      {table_id});
  extend_totals(transaction, table_id);
}

}  // namespace elek::ledger
