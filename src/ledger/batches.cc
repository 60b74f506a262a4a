#include "ledger/batches.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "ledger/format.h"
#include "ledger/runs.h"

namespace elek::ledger {
namespace {

Counts read_counts(SqlRow row) {
  Counts counts;
  std::size_t column = 0;
  counts.for_each([&](std::string_view, std::int64_t& count) { count = row[column++].integer(); });
  return counts;
}

void close_batch(Transaction& transaction, const Batch& batch, std::string_view state, const Counts& counts,
                 const ReasonTally& reasons, const Hold* hold) {
  write_counts(transaction, batch, counts);
  if (batch.revision != 0 || !reasons.sorted().empty()) write_reasons(transaction, batch.id, reasons);
  transaction.execute(
      "UPDATE _elek_batches SET state = ?, cause = ?, message = ?, halted_at = ?, set_aside = ?, "
      "marks_in_doubt = ? WHERE id = ?",
      {state, hold != nullptr ? name_of(hold->cause) : SqlValue(),
       hold != nullptr ? hold->message : SqlValue(), batch.halted_at, batch.set_aside, batch.marks_in_doubt,
       batch.id});
  if (batch.revision != 0) transaction.execute("DELETE FROM _elek_samples WHERE batch_id = ?", {batch.id});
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

std::vector<Batch> select_batches(Transaction& transaction, std::string_view condition,
                                  std::initializer_list<SqlValue> parameters) {
  static const std::string select = fmt::format(
      "SELECT id, table_id, file_id, name, version, file_date, arrival, covers_until, digest, header, "
      "generation, marks_in_doubt, set_aside, halted_at, failures, revision, {} FROM _elek_batches WHERE ",
      count_columns("{}"));
  std::vector<Batch> batches;
  transaction.query(select + std::string(condition), parameters, [&](SqlRow row) {
    batches.push_back({row[0].integer(), row[1].integer(), row[2].integer(), row[3].text(), row[4].integer(),
                       row[5].maybe_integer(), row[6].integer(), row[7].integer(), row[8].text(),
                       row[9].text(), row[10].integer(), row[11].integer() != 0, row[12].integer() != 0,
                       read_counts(row.subspan(16)), row[13].maybe_integer(), row[14].integer(),
                       row[15].integer()});
  });
  return batches;
}

void write_counts(Transaction& transaction, const Batch& batch, const Counts& counts) {
  invariant(counts.balanced(), "the fates of a batch add up to its rows");
  static const std::string update =
      fmt::format("UPDATE _elek_batches SET {}, failures = ?, revision = revision + 1 WHERE id = ?",
                  count_columns("{} = ?"));
  std::vector<SqlValue> values;
  counts.for_each([&](std::string_view, std::int64_t count) { values.emplace_back(count); });
  values.insert(values.end(), {batch.failures, batch.id});
  transaction.run(update, values, {});
}

void write_reasons(Transaction& transaction, std::int64_t batch_id, const ReasonTally& reasons) {
  transaction.execute("DELETE FROM _elek_reasons WHERE batch_id = ?", {batch_id});
  for (const ReasonCount& reason : reasons.sorted())
    transaction.execute("INSERT INTO _elek_reasons VALUES (?, ?, ?, ?, ?, ?)",
                        {batch_id, reason.example.column, reason.example.rule, reason.rows, reason.line,
                         reason.example.message});
}

void record_decision(Transaction& transaction, std::int64_t batch_id, std::string_view action,
                     std::int64_t rows, const std::string& why) {
  transaction.execute(
      "INSERT INTO _elek_decisions (batch_id, action, row_count, who, why, decided_at) VALUES (?, ?, ?, ?, "
      "?, ?)",
      {batch_id, action, rows, current_user(), why, timestamp_text(now())});
}

void open_batch(Transaction& transaction, const FilePosition& position, std::int64_t run_id, Batch& batch) {
  batch.file_id =
      position.id != 0 || batch.of_topic()
          ? position.id
          : transaction.integer("INSERT INTO _elek_files (table_id, name) VALUES (?, ?) RETURNING id",
                                {batch.table_id, batch.name});
  const std::string recorded_at = timestamp_text(now());
  if (position.stopped_id != 0 && position.stopped_digest == batch.digest) {
    const Batch stopped = read_batch(transaction, position.stopped_id);
    batch.id = stopped.id;
    batch.version = stopped.version;
    batch.counts = stopped.counts;
    batch.halted_at = stopped.halted_at;
    batch.revision = stopped.revision;
    transaction.execute(
        "UPDATE _elek_batches SET arrival = ?, covers_until = ?, header = ?, generation = ?, run_id = ?, "
        "recorded_at = ? "
        "WHERE id = ?",
        {batch.arrival, batch.covers_until, Blob{batch.header}, batch.generation, run_id, recorded_at,
         batch.id});
    return;
  }
  if (position.stopped_id != 0) supersede_stopped(transaction, position.stopped_id);
  batch.version = batch.of_topic()
                      ? 1
                      : 1 + transaction.integer("SELECT max(version) FROM _elek_batches WHERE file_id = ?",
                                                {batch.file_id});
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
  if (batch.of_topic()) return;
  transaction.execute("UPDATE _elek_files SET stamp = ?, settled_id = ?, stopped_id = NULL WHERE id = ?",
                      {stamp, batch.id, batch.file_id});
}

void stop_batch(Transaction& transaction, const Batch& batch, const Counts& counts, const Hold& hold) {
  close_batch(transaction, batch, batch.halted_at ? "halted" : "held", counts, hold.evidence, &hold);
  for (const Hold::Sample& sample : hold.samples)
    transaction.execute("INSERT INTO _elek_samples VALUES (?, ?, ?, ?)",
                        {batch.id, sample.line, sample.reasons, Blob{sample.raw}});
  transaction.execute("UPDATE _elek_files SET stopped_id = ? WHERE id = ?", {batch.id, batch.file_id});
}

void discard_batch(Transaction& transaction, const Batch& batch) {
  if (!batch.halted_at) write_reasons(transaction, batch.id, {});
  transaction.execute("UPDATE _elek_batches SET state = 'discarded', revision = revision + 1 WHERE id = ?",
                      {batch.id});
  transaction.execute("UPDATE _elek_files SET stamp = NULL, settled_id = ?, stopped_id = NULL WHERE id = ?",
                      {batch.id, batch.file_id});
}

void supersede_stopped(Transaction& transaction, std::int64_t batch_id) {
  transaction.execute("UPDATE _elek_batches SET state = 'superseded' WHERE id = ? AND state = 'held'",
                      {batch_id});
  transaction.execute("DELETE FROM _elek_samples WHERE batch_id = ?", {batch_id});
  // What a halted batch has written stays written.
  transaction.execute(
      "UPDATE _elek_batches SET state = 'committed', received = received - halted, halted = 0, revision = "
      "revision + 1 "
      "WHERE id = ? AND state = 'halted'",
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
      "SELECT cause, message, name, lost, received, file_id FROM _elek_batches WHERE id = ? AND cause IS NOT "
      "NULL",
      {batch_id}, [&](SqlRow row) {
        hold.cause = static_cast<Cause>(std::ranges::find(cause_names, row[0].bytes()) - cause_names.begin());
        hold.message = row[1].text();
        hold.batch = row[2].text();
        hold.lost = row[3].integer();
        hold.has_rows = row[4].integer() != 0 || hold.cause == Cause::deleted;
        hold.of_topic = row[5].integer() == 0;
      });
  transaction.query(
      "SELECT line, reasons, raw FROM _elek_samples WHERE batch_id = ? ORDER BY line", {batch_id},
      [&](SqlRow row) { hold.samples.push_back({row[0].integer(), row[1].text(), row[2].text()}); });
  return hold;
}

std::vector<Batch> stopped_batches(Transaction& transaction, std::int64_t table_id) {
  return select_batches(transaction, "table_id = ? AND state IN ('held', 'halted')", {table_id});
}

std::vector<Batch> unverified_batches(Transaction& transaction, std::int64_t table_id) {
  return select_batches(transaction, "table_id = ? AND unverified > 0", {table_id});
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
                    {table_id}, [&](SqlRow row) { report.counts = read_counts(row); });
  report.batches.committed = transaction.integer(
      "SELECT count(*) FROM _elek_batches WHERE table_id = ? AND state = 'committed'", {table_id});
  report.reasons =
      select_reasons(transaction, "b.table_id = ? AND b.state NOT IN ('held', 'superseded')", table_id);
  for (const Batch& batch : stopped_batches(transaction, table_id))
    report.holds.push_back(read_hold(transaction, batch.id));
  report.batches.held = std::ssize(report.holds);
}

}  // namespace elek::ledger
