#include "ledger/quarantine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/interrupt.h"
#include "base/resources.h"

namespace elek::ledger {

QuarantineWriter::QuarantineWriter(Transaction& transaction, std::int64_t batch_id, bool reopens)
    : transaction_(transaction), batch_id_(batch_id), reopens_(reopens) {
  if (reopens)
    transaction.execute(
        fmt::format("CREATE TEMP TABLE _elek_rejudged (batch_id BIGINT, line BIGINT, fate TEXT, state TEXT, "
                    "reasons TEXT, raw {})",
                    transaction.dialect().blob_type()));
}

void QuarantineWriter::add(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw) {
  values_.insert(values_.end(),
                 {batch_id_, line, name_of(fate), "open", texts_.keep(reasons), Blob{texts_.keep(raw)}});
  bytes_ += reasons.size() + raw.size();
  ++written_;
  if (bytes_ > 256 * kibibyte) flush();
}

void QuarantineWriter::flush() {
  constexpr std::array<std::string_view, 6> columns{"batch_id", "line", "fate", "state", "reasons", "raw"};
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

void select_entries(Transaction& transaction, std::string_view condition,
                    std::initializer_list<SqlValue> parameters,
                    const std::function<void(const Entry&)>& visit) {
  transaction.query(
      fmt::format(
          "SELECT id, batch_id, line, fate, state, reasons, raw, fixed FROM _elek_quarantine WHERE {}",
          condition),
      parameters, [&](SqlRow row) {
        visit({row[0].integer(), row[1].integer(), row[2].integer(), fate_named(row[3].bytes()),
               row[4].bytes(), row[5].bytes(), row[6].bytes(), row[7].bytes()});
      });
}

void close_entries(Transaction& transaction, std::span<const std::int64_t> ids, std::string_view state) {
  const std::string changes =
      fmt::format("state = {}, closed_at = {}", quote_text(state), quote_text(timestamp_text(now())));
  for (const auto some : std::views::chunk(ids, 5000))
    transaction.execute(
        fmt::format("UPDATE _elek_quarantine SET {} WHERE id IN ({})", changes, fmt::join(some, ",")));
}

ReasonTally recount_reasons(Transaction& transaction, const Batch& batch) {
  ReasonTally reasons;
  transaction.query(
      "SELECT line, reasons FROM _elek_quarantine WHERE batch_id = ? AND state <> 'replayed' AND fate <> "
      "'unverified'",
      {batch.id},
      [&](SqlRow row) { reasons.add_row(reasons_from_json(row[1].bytes()), batch.name, row[0].integer()); });
  return reasons;
}

void supersede_quarantine(Transaction& transaction, const Batch& batch, bool replaces) {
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

bool inherit_fixes(Transaction& transaction, const Batch& batch, std::int64_t run_id) {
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

std::int64_t count_open_quarantine(Transaction& transaction, std::int64_t table_id) {
  return transaction.integer(
      "SELECT count(*) FROM _elek_quarantine WHERE state = 'open' AND fate <> 'unverified' AND "
      "batch_id IN (SELECT id FROM _elek_batches WHERE table_id = ? AND quarantined + conflict > 0)",
      {table_id});
}

}  // namespace elek::ledger
