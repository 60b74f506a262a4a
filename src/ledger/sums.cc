#include "ledger/sums.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include "ledger/batches.h"
#include "ledger/format.h"

namespace elek::ledger {
namespace {

constexpr std::int64_t batches_per_sum = 1000;
// The newest are the likeliest to change.
constexpr std::int64_t batches_left_out = 100;
// A change to an older batch falls back on an earlier sum.
constexpr std::int64_t sums_kept = 8;

struct Sums {
  struct Reason {
    std::int64_t rows = 0;
    std::int64_t newest_batch = 0;  // which has its example
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Reason, rows, newest_batch)
  };

  std::int64_t through_id = 0;
  std::int64_t committed = 0;
  std::int64_t open_entries = 0;
  Counts counts;
  std::map<std::pair<std::string, std::string>, Reason> reasons;  // by column and rule
  Repairs repairs;
};

Sums kept_sums(LedgerPort& transaction, std::int64_t table_id) {
  Sums sums;
  transaction.query(
      fmt::format("SELECT through_id, batches, open_entries, reasons, repairs, {} FROM _elek_sums "
                  "WHERE table_id = ? ORDER BY through_id DESC LIMIT 1",
                  count_columns("{}")),
      {table_id}, [&](SqlRow row) {
        sums = {row[0].integer(), row[1].integer(), row[2].integer(), read_counts(row.subspan(5)),
                nlohmann::json::parse(row[3].bytes())};
        nlohmann::json::parse(row[4].bytes()).get_to(sums.repairs.by_column);
      });
  return sums;
}

void add_batches(LedgerPort& transaction, std::int64_t table_id, std::int64_t through_id, bool has_repairs,
                 Sums& sums) {
  const std::string these = fmt::format("b.table_id = {} AND b.id > {} AND b.id <= {}", table_id,
                                        std::exchange(sums.through_id, through_id), through_id);
  transaction.query(
      fmt::format("SELECT count(CASE WHEN state = 'committed' THEN 1 END), {} FROM _elek_batches "
                  "b WHERE {} AND state <> 'superseded'",
                  count_columns("sum({})"), these),
      {}, [&](SqlRow row) {
        sums.committed += row[0].integer();
        sums.counts += read_counts(row.subspan(1));
      });
  transaction.query(
      fmt::format("SELECT r.column_name, r.rule, sum(r.row_count), max(b.id) FROM _elek_batches b JOIN "
                  "_elek_reasons r ON r.batch_id = b.id WHERE {} AND b.state NOT IN ('held', 'superseded', "
                  "'undone') GROUP BY r.column_name, r.rule",
                  these),
      {}, [&](SqlRow row) {
        Sums::Reason& reason = sums.reasons[{row[0].text(), row[1].text()}];
        reason = {reason.rows + row[2].integer(), row[3].integer()};
      });
  if (has_repairs)
    transaction.query(
        fmt::format("SELECT r.column_name, sum(r.value_count) FROM _elek_batches b JOIN _elek_repairs r ON "
                    "r.batch_id = b.id WHERE {} AND b.state = 'committed' GROUP BY r.column_name",
                    these),
        {}, [&](SqlRow row) { sums.repairs.by_column[row[0].text()] += row[1].integer(); });
  sums.open_entries += transaction.integer(
      fmt::format("SELECT count(*) FROM _elek_quarantine WHERE state = 'open' AND fate <> 'unverified' AND "
                  "batch_id IN (SELECT id FROM _elek_batches b WHERE {} AND quarantined + conflict > 0)",
                  these));
}

Sums all_sums(LedgerPort& transaction, std::int64_t table_id, bool is_current_format) {
  Sums sums = is_current_format ? kept_sums(transaction, table_id) : Sums();
  add_batches(transaction, table_id, std::numeric_limits<std::int64_t>::max(), is_current_format, sums);
  return sums;
}

ReasonTally with_examples(LedgerPort& transaction, const Sums& sums) {
  std::set<std::int64_t> batches;
  for (const auto& [name, reason] : sums.reasons) batches.insert(reason.newest_batch);
  ReasonTally tally;
  for (const std::int64_t batch_id : batches) {
    for (ReasonCount& count : read_reasons(transaction, batch_id).sorted()) {
      const auto total = sums.reasons.find({count.example.column, count.example.rule});
      if (total == sums.reasons.end() || total->second.newest_batch != batch_id) continue;
      count.rows = total->second.rows;
      tally.add(count);
    }
  }
  return tally;
}

}  // namespace

void read_totals(LedgerPort& transaction, std::int64_t table_id, TableReport& report) {
  const bool is_new = is_current(transaction);
  const Sums sums = all_sums(transaction, table_id, is_new);
  report.counts = sums.counts;
  report.batches.committed = sums.committed;
  report.open_quarantine = sums.open_entries;
  report.reasons = with_examples(transaction, sums);
  report.repairs = sums.repairs;
  if (is_new) {
    report.repairs += read_repairs(transaction, -table_id);
    transaction.query(
        fmt::format("SELECT batches, {} FROM _elek_totals WHERE table_id = ?", count_columns("{}")),
        {table_id}, [&](SqlRow row) {
          report.batches.committed += row[0].integer();
          report.counts += read_counts(row.subspan(1));
        });
    report.reasons.add(read_reasons(transaction, -table_id));
    report.counts.forgotten =
        transaction.integer("SELECT forgotten_rows FROM _elek_erasures WHERE table_id = ?", {table_id});
  }
  for (const Batch& batch : stopped_batches(transaction, table_id))
    report.holds.push_back(read_hold(transaction, batch.id));
  report.batches.held = std::ssize(report.holds);
}

std::int64_t count_open_quarantine(LedgerPort& transaction, std::int64_t table_id) {
  return all_sums(transaction, table_id, true).open_entries;
}

void extend_sums(LedgerPort& transaction, std::int64_t table_id) {
  Sums sums = kept_sums(transaction, table_id);
  const auto later_batch = [&](std::string_view order, std::int64_t skipped) {
    return transaction.integer(
        fmt::format(
            "SELECT id FROM _elek_batches WHERE table_id = ? AND id > ? ORDER BY id {} LIMIT 1 OFFSET {}",
            order, skipped),
        {table_id, sums.through_id});
  };
  if (later_batch("ASC", batches_per_sum + batches_left_out - 1) == 0) return;
  const std::int64_t through_id = later_batch("DESC", batches_left_out);
  // Each run changes a stopped batch.
  if (std::ranges::any_of(stopped_batches(transaction, table_id),
                          [&](const Batch& batch) { return batch.id <= through_id; }))
    return;
  add_batches(transaction, table_id, through_id, true, sums);
  const std::string repairs = nlohmann::json(sums.repairs.by_column).dump();
  const std::string reasons = nlohmann::json(sums.reasons).dump();
  std::vector<SqlValue> values{table_id, through_id, sums.committed, sums.open_entries, reasons, repairs};
  append_counts(values, sums.counts);
  transaction.run(fmt::format("INSERT INTO _elek_sums VALUES ({})", placeholders(values.size())), values, {});
  transaction.execute(
      fmt::format("DELETE FROM _elek_sums WHERE table_id = ? AND through_id <= (SELECT through_id FROM "
                  "_elek_sums WHERE table_id = ? ORDER BY through_id DESC LIMIT 1 OFFSET {})",
                  sums_kept),
      {table_id, table_id});
}

void drop_sums_with(LedgerPort& transaction, std::int64_t batch_id) {
  transaction.execute(
      "DELETE FROM _elek_sums WHERE through_id >= ? AND table_id = (SELECT table_id FROM _elek_batches WHERE "
      "id = ?)",
      {batch_id, batch_id});
}

void drop_sums_with(LedgerPort& transaction, std::string_view batches) {
  drop_sums_with(transaction,
                 transaction.integer(fmt::format("SELECT min(id) FROM ({}) AS changed", batches)));
}

void drop_all_sums(LedgerPort& transaction, std::int64_t table_id) {
  transaction.execute("DELETE FROM _elek_sums WHERE table_id = ?", {table_id});
}

}  // namespace elek::ledger
