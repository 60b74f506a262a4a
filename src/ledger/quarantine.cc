#include "ledger/quarantine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/interrupt.h"
#include "base/json.h"
#include "base/resources.h"
#include "ledger/sums.h"

namespace elek::ledger {
namespace {

// " AND ..." for each part of the filter but its lines.
std::string conditions(const EntryFilter& filter) {
  std::string sql = filter.state.empty() ? "" : " AND state = " + quote_text(filter.state);
  if (filter.fates != EntryFilter::Fates::all)
    sql += filter.fates == EntryFilter::Fates::rejected ? " AND fate <> 'unverified'"
                                                        : " AND fate = 'unverified'";
  if (!filter.ids.empty()) sql += fmt::format(" AND id IN ({})", fmt::join(filter.ids, ","));
  if (filter.fixed_in != 0) sql += fmt::format(" AND fixed_in = {}", filter.fixed_in);
  if (filter.column.empty() && filter.rule.empty()) return sql;
  // Reasons are JSON of elek's own spelling, in which no message can pass for a column or rule.
  std::string wanted;
  if (!filter.column.empty()) append_json_string(wanted += R"({"column":)", filter.column);
  wanted += R"(,"rule":)";
  if (!filter.rule.empty()) append_json_string(wanted, filter.rule);
  return sql + fmt::format(" AND replace(reasons, {}, '') <> reasons", quote_text(wanted));
}

void select_where(LedgerPort& transaction, const std::string& condition,
                  std::initializer_list<SqlValue> parameters, const OnEntry& visit) {
  transaction.query(
      "SELECT id, batch_id, line, fate, state, reasons, raw, fixed, fixed_in FROM _elek_quarantine WHERE " +
          condition,
      parameters, [&](SqlRow row) {
        visit({row[0].integer(), row[1].integer(), row[2].integer(), fate_named(row[3].bytes()),
               row[4].bytes(), row[5].bytes(), row[6].bytes(), row[7].bytes(), row[8].integer()});
      });
}

std::int64_t count_where(LedgerPort& transaction, std::int64_t batch_id, const std::string& picked,
                         std::size_t limit = 0) {
  return transaction.integer(
      fmt::format("SELECT count(*) FROM (SELECT 1 FROM _elek_quarantine WHERE batch_id = ?{}{}) AS q", picked,
                  limit != 0 ? fmt::format(" LIMIT {}", limit) : ""),
      {batch_id});
}

std::int64_t update_where(LedgerPort& transaction, std::int64_t batch_id, const std::string& picked,
                          const std::string& changes) {
  const std::int64_t count = count_where(transaction, batch_id, picked);
  if (count == 0) return 0;
  transaction.execute(fmt::format("UPDATE _elek_quarantine SET {} WHERE batch_id = ?{}", changes, picked),
                      {batch_id});
  drop_sums_with(transaction, batch_id);
  return count;
}

}  // namespace

RecordKinds read_record_kinds(LedgerPort& transaction, std::int64_t batch_id) {
  RecordKinds kinds;
  transaction.query("SELECT line, kind FROM _elek_record_kinds WHERE batch_id = ?", {batch_id},
                    [&](SqlRow row) { kinds[row[0].integer()] = static_cast<RecordKind>(row[1].integer()); });
  return kinds;
}

QuarantineWriter::QuarantineWriter(LedgerPort& transaction, std::int64_t batch_id, bool reopens)
    : transaction_(transaction), batch_id_(batch_id), reopens_(reopens) {
  if (reopens)
    transaction.execute(
        fmt::format("CREATE TEMP TABLE _elek_rejudged (batch_id BIGINT, line BIGINT, fate TEXT, state TEXT, "
                    "reasons TEXT, raw {})",
                    transaction.dialect().traits.blob_type));
}

void QuarantineWriter::add(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw,
                           RecordKind kind) {
  if (kind != RecordKind::row) {
    if (!known_kinds_) known_kinds_ = reopens_ ? read_record_kinds(transaction_, batch_id_) : RecordKinds();
    if (!known_kinds_->contains(line))
      kinds_.insert(kinds_.end(), {batch_id_, line, std::to_underlying(kind)});
  }
  values_.insert(values_.end(),
                 {batch_id_, line, name_of(fate), "open", texts_.keep(reasons), Blob{texts_.keep(raw)}});
  bytes_ += reasons.size() + raw.size();
  ++written_;
  if (bytes_ > mebibyte) flush();
}

void QuarantineWriter::flush() {
  constexpr std::array<std::string_view, 6> columns{"batch_id", "line", "fate", "state", "reasons", "raw"};
  stop_if_interrupted();
  if (!values_.empty())
    transaction_.insert(reopens_ ? "_elek_rejudged" : "_elek_quarantine", columns, values_);
  if (!kinds_.empty())
    transaction_.insert("_elek_record_kinds", std::array<std::string_view, 3>{"batch_id", "line", "kind"},
                        kinds_);
  kinds_.clear();
  values_.clear();
  texts_.clear();
  bytes_ = 0;
}

std::int64_t QuarantineWriter::finish() {
  flush();
  if (!reopens_) return written_;
  drop_sums_with(transaction_, batch_id_);
  transaction_.execute(
      "UPDATE _elek_quarantine AS q SET fate = r.fate, state = 'open', reasons = r.reasons, closed_at = NULL "
      "FROM _elek_rejudged r WHERE q.batch_id = r.batch_id AND q.line = r.line");
  transaction_.execute(
      "INSERT INTO _elek_quarantine (batch_id, line, fate, state, reasons, raw) SELECT * FROM _elek_rejudged "
      "r "
      "WHERE NOT EXISTS (SELECT 1 FROM _elek_quarantine q WHERE q.batch_id = r.batch_id AND q.line = "
      "r.line)");
  transaction_.execute("DROP TABLE _elek_rejudged");
  return written_;
}

void select_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter,
                    const OnEntry& visit) {
  select_where(transaction,
               fmt::format("batch_id = ? AND line > ?{} ORDER BY line{}", conditions(filter),
                           filter.limit != 0 ? fmt::format(" LIMIT {}", filter.limit) : ""),
               {batch_id, filter.after_line}, visit);
}

void select_entry(LedgerPort& transaction, std::int64_t id, const OnEntry& visit) {
  select_where(transaction, "id = ?", {id}, visit);
}

std::int64_t count_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter) {
  return count_where(transaction, batch_id, conditions(filter), filter.limit);
}

void note_edit(LedgerPort& transaction, std::int64_t id, std::int64_t run_id,
               const std::optional<std::string>& fixed) {
  if (fixed) transaction.execute("UPDATE _elek_quarantine SET fixed = ? WHERE id = ?", {Blob{*fixed}, id});
  transaction.execute("UPDATE _elek_quarantine SET fixed_in = ? WHERE id = ?", {run_id, id});
}

void mark_as_stored(LedgerPort& transaction, std::int64_t batch_id, std::int64_t after_id) {
  drop_sums_with(transaction, batch_id);
  transaction.execute("UPDATE _elek_quarantine SET fixed = raw WHERE batch_id = ? AND id > ?",
                      {batch_id, after_id});
  transaction.execute(fmt::format("INSERT INTO _elek_record_kinds SELECT batch_id, line, {} FROM "
                                  "_elek_quarantine WHERE batch_id = ? AND id > ?",
                                  std::to_underlying(RecordKind::stored)),
                      {batch_id, after_id});
}

std::int64_t last_entry_id(LedgerPort& transaction) {
  return transaction.integer("SELECT max(id) FROM _elek_quarantine");
}

std::int64_t discard_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter) {
  return update_where(transaction, batch_id,
                      " AND state = 'open' AND fate <> 'unverified'" + conditions(filter),
                      "state = 'discarded', closed_at = " + quote_text(timestamp_text(now())));
}

std::int64_t purge_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter,
                           Micros closed_by) {
  return update_where(transaction, batch_id,
                      " AND state <> 'open' AND raw IS NOT NULL AND closed_at <= " +
                          quote_text(timestamp_text(closed_by)) + conditions(filter),
                      "raw = NULL, fixed = NULL");
}

void close_entries(LedgerPort& transaction, std::span<const std::int64_t> ids, std::string_view state) {
  const std::string changes =
      fmt::format("state = {}, closed_at = {}", quote_text(state), quote_text(timestamp_text(now())));
  for (const auto some : std::views::chunk(ids, 5000))
    transaction.execute(
        fmt::format("UPDATE _elek_quarantine SET {} WHERE id IN ({})", changes, fmt::join(some, ",")));
}

ReasonTally recount_reasons(LedgerPort& transaction, const Batch& batch) {
  ReasonTally reasons;
  transaction.query(
      "SELECT line, reasons FROM _elek_quarantine WHERE batch_id = ? AND state <> 'replayed' AND fate <> "
      "'unverified'",
      {batch.id},
      [&](SqlRow row) { reasons.add_row(reasons_from_json(row[1].bytes()), batch.name, row[0].integer()); });
  return reasons;
}

void supersede_quarantine(LedgerPort& transaction, const Batch& batch, bool replaces) {
  // A file that comes daily under one name has old versions that no longer change.
  drop_sums_with(transaction,
                 versions_query(batch.file_id) +
                     " AND (lost + unverified > 0 OR EXISTS (SELECT 1 FROM _elek_quarantine q WHERE "
                     "q.batch_id = _elek_batches.id AND q.state = 'open'))");
  transaction.execute(
      fmt::format(
          "UPDATE _elek_quarantine SET state = 'superseded', closed_at = ? WHERE state = 'open' {} AND "
          "batch_id IN (SELECT id FROM _elek_batches WHERE file_id = ? AND id <> ?)",
          replaces ? "" : "AND fate <> 'unverified'"),
      {timestamp_text(now()), batch.file_id, batch.id});
  transaction.execute(
      fmt::format(
          "UPDATE _elek_batches SET revision = revision + 1, lost = 0{} WHERE file_id = ? AND id <> ?",
          replaces ? ", stale = stale + unverified, unverified = 0" : ""),
      {batch.file_id, batch.id});
}

bool inherit_fixes(LedgerPort& transaction, const Batch& batch, std::int64_t run_id) {
  transaction.execute(
      "UPDATE _elek_quarantine AS q SET fixed = earlier.fixed, fixed_in = ? FROM _elek_quarantine earlier "
      "WHERE q.batch_id = ? AND q.fate <> 'unverified' AND q.raw = earlier.raw AND earlier.id IN (SELECT "
      "min(id) FROM _elek_quarantine "
      "WHERE state = 'replayed' AND fixed IS NOT NULL AND batch_id IN (SELECT id FROM _elek_batches WHERE "
      "file_id = ? AND id <> ? AND header = ?) "
      "GROUP BY raw HAVING count(DISTINCT fixed) = 1)",
      {run_id, batch.id, batch.file_id, batch.id, Blob{batch.header}});
  return transaction.integer("SELECT 1 FROM _elek_quarantine WHERE batch_id = ? AND fixed_in = ? LIMIT 1",
                             {batch.id, run_id}) != 0;
}

std::int64_t take_over_entries(LedgerPort& transaction, const Batch& batch) {
  const auto ranked = [](const std::string& batches) {
    return fmt::format(
        "(SELECT id, batch_id, line, fate, reasons, raw, row_number() OVER (PARTITION BY raw ORDER BY id) AS "
        "place FROM _elek_quarantine q "
        "WHERE batch_id IN ({}) AND state IN ('open', 'discarded') AND fate <> 'unverified' AND NOT EXISTS "
        "(SELECT 1 FROM _elek_record_kinds k WHERE k.batch_id = q.batch_id AND k.line = q.line))",
        batches);
  };
  transaction.execute(fmt::format(
      "CREATE TEMP TABLE _elek_taken AS SELECT o.id AS old_id, o.batch_id AS old_batch, n.id AS new_id, "
      "n.line, n.fate, n.reasons "
      "FROM {} AS o JOIN {} AS n ON o.raw = n.raw AND o.place = n.place",
      ranked(fmt::format(
          "SELECT id FROM _elek_batches WHERE table_id = {} AND id <> {} AND quarantined + conflict > 0",
          batch.table_id, batch.id)),
      ranked(std::to_string(batch.id))));
  const std::int64_t count = transaction.integer("SELECT count(*) FROM _elek_taken");
  drop_sums_with(transaction, "SELECT old_batch AS id FROM _elek_taken");
  transaction.execute("DELETE FROM _elek_quarantine WHERE id IN (SELECT new_id FROM _elek_taken)");
  transaction.execute(
      "UPDATE _elek_quarantine AS q SET batch_id = ?, line = t.line, fate = t.fate, reasons = t.reasons FROM "
      "_elek_taken t WHERE q.id = t.old_id",
      {batch.id});
  transaction.execute(
      "UPDATE _elek_batches SET revision = revision + 1 WHERE id IN (SELECT old_batch FROM _elek_taken)");
  transaction.execute("DROP TABLE _elek_taken");
  return count;
}

}  // namespace elek::ledger
