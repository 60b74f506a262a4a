#include "ledger/batches.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "ledger/format.h"

namespace elek::ledger {
namespace {

std::vector<Batch> select_batches(Transaction& transaction, std::string_view condition,
                                  std::initializer_list<SqlValue> parameters) {
  std::vector<Batch> batches;
  transaction.query(
      fmt::format(
          "SELECT id, table_id, file_id, name, version, file_date, arrival, covers_until, digest, header, "
          "generation FROM _elek_batches WHERE {}",
          condition),
      parameters, [&](SqlRow row) {
        batches.push_back({row[0].integer(), row[1].integer(), row[2].integer(), row[3].text(),
                           row[4].integer(), row[5].maybe_integer(), row[6].integer(), row[7].integer(),
                           row[8].text(), row[9].text(), row[10].integer()});
      });
  return batches;
}

void close_batch(Transaction& transaction, const Batch& batch, std::string_view state, const Counts& counts,
                 const ReasonTally& reasons, const Hold* hold) {
  invariant(counts.balanced(), "the fates of a batch add up to its rows");
  static const std::string update = fmt::format(
      "UPDATE _elek_batches SET {}, state = ?, cause = ?, message = ? WHERE id = ?", count_columns("{} = ?"));
  std::vector<SqlValue> values;
  counts.for_each([&](std::string_view, std::int64_t count) { values.emplace_back(count); });
  values.insert(values.end(), {state, hold != nullptr ? name_of(hold->cause) : SqlValue(),
                               hold != nullptr ? hold->message : SqlValue(), batch.id});
  transaction.run(update, values, {});

  transaction.execute("DELETE FROM _elek_reasons WHERE batch_id = ?", {batch.id});
  for (const ReasonCount& reason : reasons.sorted())
    transaction.execute("INSERT INTO _elek_reasons VALUES (?, ?, ?, ?, ?, ?)",
                        {batch.id, reason.example.column, reason.example.rule, reason.rows, reason.line,
                         reason.example.message});
}

// The newest batch gives each reason its example.
ReasonTally select_reasons(Transaction& transaction, std::string_view condition, std::int64_t parameter) {
  ReasonTally reasons;
  transaction.query(
      fmt::format("SELECT r.column_name, r.rule, r.message, b.name, r.line, r.row_count FROM _elek_reasons r "
                  "JOIN _elek_batches b ON b.id = r.batch_id WHERE {} ORDER BY b.id DESC",
                  condition),
      {parameter}, [&](SqlRow row) {
        reasons.add({{row[0].text(), row[1].text(), row[2].text()},
                     row[3].text(),
                     row[4].integer(),
                     row[5].integer()});
      });
  return reasons;
}

}  // namespace

void open_batch(Transaction& transaction, const FilePosition& position, std::int64_t run_id, Batch& batch) {
  batch.file_id =
      position.id != 0
          ? position.id
          : transaction.integer("INSERT INTO _elek_files (table_id, name) VALUES (?, ?) RETURNING id",
                                {batch.table_id, batch.name});
  const std::string recorded_at = timestamp_text(now());
  if (position.stopped_id != 0 && position.stopped_digest == batch.digest) {
    batch.id = position.stopped_id;
    batch.version = transaction.integer(
        "UPDATE _elek_batches SET arrival = ?, covers_until = ?, header = ?, generation = ?, run_id = ?, "
        "recorded_at = ? "
        "WHERE id = ? RETURNING version",
        {batch.arrival, batch.covers_until, Blob{batch.header}, batch.generation, run_id, recorded_at,
         batch.id});
    return;
  }
  if (position.stopped_id != 0) supersede_held(transaction, position.stopped_id);
  batch.version =
      1 + transaction.integer("SELECT max(version) FROM _elek_batches WHERE file_id = ?", {batch.file_id});
  batch.id = transaction.integer(
      "INSERT INTO _elek_batches (table_id, file_id, name, version, file_date, arrival, covers_until, "
      "digest, header, "
      "generation, state, run_id, recorded_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'open', ?, ?) RETURNING "
      "id",
      {batch.table_id, batch.file_id, batch.name, batch.version, batch.file_date, batch.arrival,
       batch.covers_until, batch.digest, Blob{batch.header}, batch.generation, run_id, recorded_at});
}

void commit_batch(Transaction& transaction, const Batch& batch, const Counts& counts,
                  const ReasonTally& reasons, const std::string& stamp) {
  close_batch(transaction, batch, "committed", counts, reasons, nullptr);
  transaction.execute("UPDATE _elek_files SET stamp = ?, settled_id = ?, stopped_id = NULL WHERE id = ?",
                      {stamp, batch.id, batch.file_id});
}

void hold_batch(Transaction& transaction, const Batch& batch, const Counts& counts, const Hold& hold) {
  close_batch(transaction, batch, "held", counts, hold.evidence, &hold);
  transaction.execute("UPDATE _elek_files SET stopped_id = ? WHERE id = ?", {batch.id, batch.file_id});
}

void supersede_held(Transaction& transaction, std::int64_t batch_id) {
  transaction.execute("UPDATE _elek_batches SET state = 'superseded' WHERE id = ? AND state = 'held'",
                      {batch_id});
}

Batch read_batch(Transaction& transaction, std::int64_t id) {
  std::vector<Batch> batches = select_batches(transaction, "id = ?", {id});
  // A row that someone else put into the table has no batch, and counts as the oldest.
  return batches.empty() ? Batch{.generation = std::numeric_limits<std::int32_t>::max()}
                         : std::move(batches.front());
}

Hold read_hold(Transaction& transaction, std::int64_t batch_id) {
  Hold hold{.cause = Cause::file, .evidence = select_reasons(transaction, "b.id = ?", batch_id)};
  transaction.query(
      "SELECT cause, message, name FROM _elek_batches WHERE id = ? AND cause IS NOT NULL", {batch_id},
      [&](SqlRow row) {
        hold.cause = static_cast<Cause>(std::ranges::find(cause_names, row[0].bytes()) - cause_names.begin());
        hold.message = row[1].text();
        hold.batch = row[2].text();
      });
  return hold;
}

std::vector<Batch> stopped_batches(Transaction& transaction, std::int64_t table_id) {
  return select_batches(transaction, "table_id = ? AND state = 'held'", {table_id});
}

std::vector<Batch> latest_batches(Transaction& transaction, std::int64_t table_id) {
  return select_batches(
      transaction,
      "table_id = ? AND state = 'committed' AND file_date IS NOT DISTINCT FROM "
      "(SELECT max(file_date) FROM _elek_batches WHERE table_id = ? AND state = 'committed')",
      {table_id, table_id});
}

std::optional<std::string> file_with_digest(Transaction& transaction, const Batch& batch) {
  const auto twins =
      select_batches(transaction,
                     "table_id = ? AND digest = ? AND name <> ? AND state = 'committed' AND received > 0 AND "
                     "id = (SELECT settled_id FROM _elek_files f WHERE f.id = file_id)",
                     {batch.table_id, batch.digest, batch.name});
  return twins.empty() ? std::nullopt : std::optional(twins.front().name);
}

std::optional<std::int64_t> first_generation(Transaction& transaction, std::int64_t file_id) {
  const std::int64_t generation = transaction.integer(
      "SELECT min(generation) FROM _elek_batches WHERE file_id = ? AND state = 'committed'", {file_id});
  return generation != 0 ? std::optional(generation) : std::nullopt;
}

void read_totals(Transaction& transaction, std::int64_t table_id, TableReport& report) {
  transaction.query(fmt::format("SELECT {} FROM _elek_batches WHERE table_id = ? AND state <> 'superseded'",
                                count_columns("sum({})")),
                    {table_id}, [&](SqlRow row) {
                      std::size_t column = 0;
                      report.counts.for_each(
                          [&](std::string_view, std::int64_t& count) { count = row[column++].integer(); });
                    });
  report.batches.committed = transaction.integer(
      "SELECT count(*) FROM _elek_batches WHERE table_id = ? AND state = 'committed'", {table_id});
  report.reasons = select_reasons(transaction, "b.table_id = ? AND b.state = 'committed'", table_id);
  for (const Batch& batch : stopped_batches(transaction, table_id))
    report.holds.push_back(read_hold(transaction, batch.id));
  report.batches.held = std::ssize(report.holds);
}

}  // namespace elek::ledger
