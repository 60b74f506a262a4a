#include "ledger/quarantine/quarantine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/interrupt.h"
#include "base/json.h"
#include "base/resources.h"
#include "ledger/runs.h"
#include "ledger/schema.h"
#include "ledger/totals.h"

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
      "SELECT id, batch_id, line, fate, state, reasons, raw, fixed, fixed_in, kind, fixed_by, fixed_columns "
      "FROM _elek_quarantine "
      "WHERE " +
          condition,
      parameters, [&](SqlRow row) {
        visit({row[0].integer(), row[1].integer(), row[2].integer(), fate_named(row[3].bytes()),
               row[4].bytes(), row[5].bytes(), row[6].bytes(), row[7].bytes(), row[8].integer(),
               static_cast<RecordKind>(row[9].integer()), row[10].bytes(), row[11].bytes()});
      });
}

std::int64_t count_where(LedgerPort& transaction, std::int64_t batch_id, const std::string& picked,
                         std::size_t limit = 0) {
  return transaction.integer(
      fmt::format("SELECT count(*) FROM (SELECT 1 FROM _elek_quarantine WHERE batch_id = ?{}{}) AS q", picked,
                  limit != 0 ? fmt::format(" LIMIT {}", limit) : ""),
      {batch_id});
}

}  // namespace

QuarantineWriter::QuarantineWriter(LedgerPort& transaction, std::int64_t batch_id, bool reopens)
    : transaction_(transaction), batch_id_(batch_id), reopens_(reopens) {
  if (reopens)
    transaction.execute(
        fmt::format("CREATE TEMP TABLE _elek_rejudged (batch_id BIGINT, line BIGINT, fate TEXT, state TEXT, "
                    "reasons TEXT, raw {}, kind BIGINT)",
                    transaction.dialect().traits.blob_type));
}

void QuarantineWriter::add(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw,
                           RecordKind kind) {
  values_.insert(values_.end(), {batch_id_, line, name_of(fate), "open", texts_.keep(reasons),
                                 Blob{texts_.keep(raw)}, kind});
  bytes_ += reasons.size() + raw.size();
  ++written_;
  if (bytes_ > mebibyte) flush();
}

void QuarantineWriter::flush() {
  constexpr std::array<std::string_view, 7> columns{"batch_id", "line", "fate", "state",
                                                    "reasons",  "raw",  "kind"};
  stop_if_interrupted();
  if (!values_.empty())
    transaction_.insert(reopens_ ? "_elek_rejudged" : "_elek_quarantine", columns, values_);
  values_.clear();
  texts_.clear();
  bytes_ = 0;
}

std::int64_t QuarantineWriter::finish() {
  flush();
  if (!reopens_) return written_;
  // A row that was taken out of the table is JSON whatever its file was, as an edited one is.
  const std::string fixed =
      fmt::format("CASE WHEN r.kind = {} THEN r.raw END", std::to_underlying(RecordKind::stored));
  change_batches(transaction_, {batch_id_}, [&] {
    transaction_.execute(
        fmt::format("UPDATE _elek_quarantine AS q SET fate = r.fate, state = 'open', reasons = r.reasons, "
                    "closed_at = NULL, raw = coalesce(q.raw, r.raw), "
                    "fixed = CASE WHEN q.raw IS NULL THEN {} ELSE q.fixed END, kind = CASE WHEN q.raw IS "
                    "NULL THEN r.kind ELSE q.kind END "
                    "FROM _elek_rejudged r WHERE q.batch_id = r.batch_id AND q.line = r.line",
                    fixed));
    transaction_.execute(
        fmt::format("INSERT INTO _elek_quarantine (batch_id, line, fate, state, reasons, raw, kind, fixed) "
                    "SELECT r.*, {} FROM _elek_rejudged r "
                    "WHERE NOT EXISTS (SELECT 1 FROM _elek_quarantine q WHERE q.batch_id = r.batch_id AND "
                    "q.line = r.line)",
                    fixed));
  });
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

void scan_entries(LedgerPort& transaction, std::int64_t table_id, const OnEntry& visit) {
  select_where(transaction,
               "raw IS NOT NULL AND batch_id + 0 IN (SELECT id FROM _elek_batches WHERE table_id = ? AND "
               "state <> 'superseded')",
               {table_id}, visit);
}

void select_entry(LedgerPort& transaction, std::int64_t id, const OnEntry& visit) {
  select_where(transaction, "id = ?", {id}, visit);
}

std::int64_t count_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter) {
  return count_where(transaction, batch_id, conditions(filter), filter.limit);
}

void note_edit(LedgerPort& transaction, std::int64_t id, std::int64_t run_id,
               const std::optional<Edit>& edit) {
  if (edit)
    transaction.execute("UPDATE _elek_quarantine SET fixed = ?, fixed_by = ?, fixed_columns = ? WHERE id = ?",
                        {Blob{edit->row}, current_user(), edit->columns, id});
  transaction.execute("UPDATE _elek_quarantine SET fixed_in = ? WHERE id = ?", {run_id, id});
}

std::int64_t update_entries(LedgerPort& transaction, std::int64_t batch_id, const std::string& which,
                            const std::string& changes) {
  const std::int64_t count = count_where(transaction, batch_id, " AND " + which);
  if (count != 0)
    change_batches(transaction, {batch_id}, [&] {
      transaction.execute(
          fmt::format("UPDATE _elek_quarantine SET {} WHERE batch_id = {} AND {}", changes, batch_id, which));
    });
  return count;
}

std::string closing_as(std::string_view state) {
  return fmt::format("state = {}, closed_at = {}", quote_text(state), quote_text(timestamp_text(now())));
}

std::int64_t discard_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter) {
  return update_entries(transaction, batch_id, "state = 'open' AND fate <> 'unverified'" + conditions(filter),
                        closing_as("discarded"));
}

std::int64_t purge_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter,
                           Micros closed_by) {
  return update_entries(transaction, batch_id,
                        "state <> 'open' AND raw IS NOT NULL AND closed_at <= " +
                            quote_text(timestamp_text(closed_by)) + conditions(filter),
                        declared("_elek_quarantine").clearing_of_records());
}

void close_as_replayed(LedgerPort& transaction, std::int64_t batch_id, std::span<const std::int64_t> lines) {
  if (lines.empty()) return;
  change_batches(transaction, {batch_id}, [&] {
    for (const auto some : std::views::chunk(lines, 5000))
      transaction.execute(fmt::format("UPDATE _elek_quarantine SET {} WHERE batch_id = {} AND line IN ({})",
                                      closing_as("replayed"), batch_id, fmt::join(some, ",")));
  });
}

std::vector<std::int64_t> lines_kept_out(LedgerPort& transaction, std::int64_t batch_id) {
  std::vector<std::int64_t> lines;
  transaction.query(
      "SELECT line FROM _elek_quarantine WHERE batch_id = ? AND (fate <> 'conflict' OR state IN "
      "('discarded', 'forgotten')) AND state <> 'replayed' ORDER BY line",
      {batch_id}, [&](SqlRow row) { lines.push_back(row[0].integer()); });
  return lines;
}

std::int64_t last_entry_line(LedgerPort& transaction, std::int64_t batch_id) {
  return transaction.integer("SELECT max(line) FROM _elek_quarantine WHERE batch_id = ?", {batch_id});
}

bool has_purged_entries(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integer("SELECT pruned_at FROM _elek_tables WHERE id = ?", {table_id}) != 0 ||
         transaction.integer(
             "SELECT 1 FROM _elek_quarantine q JOIN _elek_batches b ON b.id = q.batch_id WHERE table_id = ? "
             "AND raw IS NULL LIMIT 1",
             {table_id}) != 0;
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

}  // namespace elek::ledger
