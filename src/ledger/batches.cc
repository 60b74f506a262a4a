#include "ledger/batches.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/text.h"
#include "ledger/audit/checks.h"
#include "ledger/format.h"
#include "ledger/positions/extracts.h"
#include "ledger/positions/partitions.h"
#include "ledger/runs.h"
#include "ledger/sums.h"

namespace elek::ledger {
namespace {

void add_reasons(LedgerPort& transaction, std::int64_t batch_id, const ReasonTally& reasons) {
  for (const ReasonCount& reason : reasons.sorted())
    transaction.insert_row("_elek_reasons", {{"batch_id", batch_id},
                                             {"column_name", reason.example.column},
                                             {"rule", reason.example.rule},
                                             {"row_count", reason.rows},
                                             {"line", reason.line},
                                             {"message", reason.example.message}});
}

void close_batch(LedgerPort& transaction, const Batch& batch, std::string_view state, const Counts& counts,
                 const ReasonTally& reasons, const Hold* hold) {
  LedgerRow changes{{"state", state},
                    {"cause", hold != nullptr ? name_of(hold->cause) : SqlValue()},
                    {"message", hold != nullptr ? hold->message : SqlValue()},
                    {"halted_at", batch.halted_at},
                    {"set_aside", batch.set_aside},
                    {"marks_in_doubt", batch.marks_in_doubt}};
  if (batch.revision == 0) {
    invariant(counts.balanced(), "the fates of a batch add up to its rows");
    changes.insert(changes.end(), {{"failures", batch.failures}, {"revision", 1}});
    counts.for_each_of_a_batch(
        [&](std::string_view name, std::int64_t count) { changes.push_back({name, count}); });
    add_reasons(transaction, batch.id, reasons);
  } else {
    write_counts(transaction, batch, counts);
    write_reasons(transaction, batch.id, reasons);
    transaction.execute("DELETE FROM _elek_samples WHERE batch_id = ?", {batch.id});
  }
  transaction.update_numbered("_elek_batches", batch.id, std::move(changes));
}

// The column file_date holds the epoch of a range, from here on.
constexpr Micros first_epoch_date = latest_moment + 1;

constexpr Micros date_of_extracts = first_epoch_date + epoch_of_loading_order + 1;

std::optional<Micros> stored_date(const Batch& batch) {
  if (batch.kind == BatchKind::extract) return date_of_extracts;
  return batch.kind == BatchKind::range ? first_epoch_date + batch.epoch : batch.file_date;
}

BatchKind kind_by(const SqlValue& file_id, const SqlValue& date) {
  if (date.integer() == date_of_extracts) return BatchKind::extract;
  return file_id.integer() == 0 ? BatchKind::range : BatchKind::file;
}

std::vector<Batch> select_batches(LedgerPort& transaction, std::string_view condition,
                                  std::initializer_list<SqlValue> parameters) {
  static const std::string select = fmt::format(
      "SELECT id, table_id, file_id, name, version, file_date, arrival, covers_until, digest, header, "
      "generation, marks_in_doubt, set_aside, halted_at, failures, revision, state, run_id, {} FROM "
      "_elek_batches WHERE ",
      count_columns("{}"));
  std::vector<Batch> batches;
  transaction.query(select + std::string(condition), parameters, [&](SqlRow row) {
    Batch& batch = batches.emplace_back(
        row[0].integer(), row[1].integer(), row[2].integer(), row[3].text(), row[4].integer(),
        row[5].maybe_integer(), row[6].integer(), row[7].integer(), row[8].text(), row[9].text(),
        row[10].integer(), row[11].integer() != 0, row[12].integer() != 0, read_counts(row.subspan(18)),
        row[13].maybe_integer(), row[14].integer(), row[15].integer(), kind_by(row[2], row[5]), 0,
        row[16].text(), row[17].integer());
    if (batch.kind == BatchKind::range) batch.epoch = *std::exchange(batch.file_date, {}) - first_epoch_date;
    if (batch.kind == BatchKind::extract) batch.file_date.reset();
  });
  return batches;
}

Batch no_batch() { return {.generation = std::numeric_limits<std::int32_t>::max()}; }

}  // namespace

std::strong_ordering compare_arrival(const Batch& a, const Batch& b) {
  if (a.kind != b.kind || a.kind == BatchKind::extract ||
      std::max(a.epoch, b.epoch) == epoch_of_loading_order)
    return a.id <=> b.id;
  if (const auto dates = stored_date(a) <=> stored_date(b); dates != 0) return dates;
  const std::strong_ordering names = compare_names(a.name, b.name);
  return names != 0 ? names : a.version <=> b.version;
}

void write_counts(LedgerPort& transaction, const Batch& batch, const Counts& counts) {
  invariant(counts.balanced(), "the fates of a batch add up to its rows");
  static const std::string update =
      fmt::format("UPDATE _elek_batches SET {}, failures = ?, revision = revision + 1 WHERE id = ?",
                  count_columns("{} = ?"));
  std::vector<SqlValue> values;
  append_counts(values, counts);
  values.insert(values.end(), {batch.failures, batch.id});
  transaction.run(update, values, {});
  drop_sums_with(transaction, batch.id);
}

void write_generation(LedgerPort& transaction, std::int64_t batch_id, std::int64_t generation) {
  transaction.execute("UPDATE _elek_batches SET generation = ? WHERE id = ?", {generation, batch_id});
}

ReasonTally read_reasons(LedgerPort& transaction, std::int64_t batch_id) {
  ReasonTally reasons;
  transaction.query(
      "SELECT r.column_name, r.rule, r.message, coalesce(b.name, '(pruned)'), r.line, r.row_count FROM "
      "_elek_reasons r LEFT JOIN _elek_batches b ON b.id = r.batch_id WHERE r.batch_id = ?",
      {batch_id}, [&](SqlRow row) {
        reasons.add({{row[0].text(), row[1].text(), row[2].text()},
                     row[3].text(),
                     row[4].integer(),
                     row[5].integer()});
      });
  return reasons;
}

void write_reasons(LedgerPort& transaction, std::int64_t batch_id, const ReasonTally& reasons) {
  transaction.execute("DELETE FROM _elek_reasons WHERE batch_id = ?", {batch_id});
  add_reasons(transaction, batch_id, reasons);
  drop_sums_with(transaction, batch_id);
}

Repairs read_repairs(LedgerPort& transaction, std::int64_t batch_id) {
  Repairs repairs;
  transaction.query("SELECT column_name, value_count FROM _elek_repairs WHERE batch_id = ?", {batch_id},
                    [&](SqlRow row) { repairs.by_column[row[0].text()] += row[1].integer(); });
  return repairs;
}

void add_repairs(LedgerPort& transaction, std::int64_t batch_id, const Repairs& repairs) {
  for (const auto& [column, values] : repairs.by_column)
    transaction.insert_row("_elek_repairs",
                           {{"batch_id", batch_id}, {"column_name", column}, {"value_count", values}});
}

void record_decision(LedgerPort& transaction, std::int64_t batch_id, std::string_view action,
                     std::int64_t rows, const std::string& why) {
  transaction.execute(
      "INSERT INTO _elek_decisions (batch_id, action, row_count, who, why, decided_at) VALUES (?, ?, ?, ?, "
      "?, ?)",
      {batch_id, action, rows, current_user(), why, timestamp_text(now())});
}

void open_batch(LedgerPort& transaction, std::int64_t stopped_id, std::string_view stopped_digest,
                std::int64_t run_id, Batch& batch) {
  if (stopped_id != 0 && stopped_digest == batch.digest) {
    const Batch stopped = read_batch(transaction, stopped_id);
    batch.id = stopped.id;
    batch.version = stopped.version;
    batch.counts = stopped.counts;
    batch.halted_at = stopped.halted_at;
    batch.revision = stopped.revision;
    forget_batch_checks(transaction, stopped);
    transaction.execute(
        "UPDATE _elek_batches SET arrival = ?, covers_until = ?, header = ?, generation = ?, run_id = ?, "
        "recorded_at = ? "
        "WHERE id = ?",
        {batch.arrival, batch.covers_until, Blob{batch.header}, batch.generation, run_id,
         timestamp_text(now()), batch.id});
    return;
  }
  if (stopped_id != 0) supersede_stopped(transaction, stopped_id);
  const std::int64_t last_version =
      batch.file_id == 0
          ? 0
          : transaction.integer("SELECT max(version) FROM _elek_batches WHERE file_id = ?", {batch.file_id});
  open_version(transaction, last_version + 1, run_id, batch);
}

void open_version(LedgerPort& transaction, std::int64_t version, std::int64_t run_id, Batch& batch) {
  batch.halted_at.reset();
  batch.revision = 0;
  batch.version = version;
  batch.id = transaction.insert_numbered("_elek_batches", {{"table_id", batch.table_id},
                                                           {"file_id", batch.file_id},
                                                           {"name", batch.name},
                                                           {"version", version},
                                                           {"file_date", stored_date(batch)},
                                                           {"arrival", batch.arrival},
                                                           {"covers_until", batch.covers_until},
                                                           {"digest", batch.digest},
                                                           {"header", Blob{batch.header}},
                                                           {"generation", batch.generation},
                                                           {"state", "open"},
                                                           {"run_id", run_id},
                                                           {"recorded_at", timestamp_text(now())}});
}

void commit_batch(LedgerPort& transaction, const Batch& batch, const Counts& counts,
                  const ReasonTally& reasons) {
  close_batch(transaction, batch, "committed", counts, reasons, nullptr);
  if (batch.revision != 0) drop_kept(transaction, batch.id);
}

void stop_batch(LedgerPort& transaction, const Batch& batch, const Counts& counts, const Hold& hold) {
  close_batch(transaction, batch, batch.halted_at ? "halted" : "held", counts, hold.evidence, &hold);
  for (const Hold::Sample& sample : hold.samples)
    transaction.execute("INSERT INTO _elek_samples VALUES (?, ?, ?, ?)",
                        {batch.id, sample.line, sample.reasons, Blob{sample.raw}});
  transaction.execute("UPDATE _elek_files SET stopped_id = ? WHERE id = ?", {batch.id, batch.file_id});
}

void discard_batch(LedgerPort& transaction, const Batch& batch) {
  skip_ranges(transaction, batch);
  skip_kept(transaction, batch);
  if (!batch.halted_at) write_reasons(transaction, batch.id, {});
  transaction.execute("UPDATE _elek_batches SET state = 'discarded', revision = revision + 1 WHERE id = ?",
                      {batch.id});
  transaction.execute("UPDATE _elek_files SET stamp = NULL, settled_id = ?, stopped_id = NULL WHERE id = ?",
                      {batch.id, batch.file_id});
}

void supersede_stopped(LedgerPort& transaction, std::int64_t batch_id) {
  transaction.execute("UPDATE _elek_batches SET state = 'superseded' WHERE id = ? AND state = 'held'",
                      {batch_id});
  transaction.execute("DELETE FROM _elek_samples WHERE batch_id = ?", {batch_id});
  drop_kept(transaction, batch_id);
  // What a halted batch has written stays written.
  transaction.execute(
      "UPDATE _elek_batches SET state = 'committed', received = received - halted, halted = 0, revision = "
      "revision + 1 "
      "WHERE id = ? AND state = 'halted'",
      {batch_id});
}

Batch read_batch(LedgerPort& transaction, std::int64_t id) {
  std::vector<Batch> batches = select_batches(transaction, "id = ?", {id});
  return batches.empty() ? no_batch() : std::move(batches.front());
}

std::map<std::int64_t, Batch> read_batches(LedgerPort& transaction, const std::set<std::int64_t>& ids) {
  std::map<std::int64_t, Batch> found;
  for (const std::int64_t id : ids) found[id] = no_batch();
  for (const auto some : std::views::chunk(ids, 5000))
    for (Batch& batch : select_batches(transaction, fmt::format("id IN ({})", fmt::join(some, ",")), {}))
      found.at(batch.id) = std::move(batch);
  return found;
}

std::vector<Batch> batches_of_table(LedgerPort& transaction, std::int64_t table_id) {
  return select_batches(transaction, "table_id = ? ORDER BY id", {table_id});
}

std::vector<Batch> batches_of_file(LedgerPort& transaction, std::int64_t file_id) {
  return select_batches(transaction, "file_id = ? ORDER BY id", {file_id});
}

std::vector<Batch> batches_of_run(LedgerPort& transaction, std::int64_t table_id, std::int64_t run_id) {
  std::vector<Batch> batches =
      select_batches(transaction, "table_id = ? AND run_id = ? ORDER BY id", {table_id, run_id});
  std::erase_if(batches, std::not_fn(&Batch::was_merged));
  return batches;
}

std::vector<Batch> batches_named(LedgerPort& transaction, std::int64_t table_id, const std::string& name) {
  std::vector<Batch> batches = select_batches(
      transaction, "table_id = ? AND replace(name, ?, '') <> name ORDER BY id", {table_id, name});
  std::erase_if(batches, [&](const Batch& batch) {
    return !batch.was_merged() || (batch.name != name && !batch.name.ends_with('/' + name));
  });
  return batches;
}

Batch last_committed(LedgerPort& transaction, std::int64_t table_id, std::int64_t file_id) {
  const std::vector<Batch> found =
      select_batches(transaction,
                     fmt::format("{} = ? AND state = 'committed' ORDER BY id DESC LIMIT 1",
                                 file_id != 0 ? "file_id" : "table_id"),
                     {file_id != 0 ? file_id : table_id});
  return found.empty() ? no_batch() : found[0];
}

bool has_other_files(LedgerPort& transaction, const Batch& batch, std::int64_t before_id) {
  return transaction.integer(
             "SELECT 1 FROM _elek_batches WHERE table_id = ? AND state = 'committed' AND file_id <> ? AND id "
             "< ? LIMIT 1",
             {batch.table_id, batch.file_id, before_id}) != 0;
}

std::string versions_query(std::int64_t file_id) {
  return fmt::format("SELECT id FROM _elek_batches WHERE file_id = {}", file_id);
}

std::vector<Batch> batches_of_incident(LedgerPort& transaction, std::int64_t table_id,
                                       std::int64_t incident_id) {
  return select_batches(transaction,
                        "table_id = ? AND state <> 'superseded' AND name IN "
                        "(SELECT batch FROM _elek_incident_batches WHERE incident_id = ?) ORDER BY id",
                        {table_id, incident_id});
}

bool has_batch(LedgerPort& transaction, const std::string& table, const std::string& name) {
  return transaction.integer("SELECT count(*) FROM elek_batches WHERE table_name = ? AND batch = ?",
                             {table, name}) != 0;
}

std::string recorded_at(LedgerPort& transaction, std::int64_t batch_id) {
  std::string moment;
  transaction.query("SELECT recorded_at FROM _elek_batches WHERE id = ?", {batch_id},
                    [&](SqlRow row) { moment = row[0].text(); });
  return moment;
}

std::int64_t count_batches(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integer(
      "SELECT count(*) FROM _elek_batches WHERE table_id = ? AND state <> 'superseded'", {table_id});
}

void for_each_batch(LedgerPort& transaction, std::int64_t table_id,
                    const std::function<void(const BatchSummary&)>& visit) {
  transaction.query(
      fmt::format("SELECT name, file_id, recorded_at, state, file_date, {} FROM _elek_batches "
                  "WHERE table_id = ? AND state <> 'superseded' ORDER BY coalesce(file_date, 0), id",
                  count_columns("{}")),
      {table_id}, [&](SqlRow row) {
        visit({row[0].bytes(), kind_by(row[1], row[4]), row[2].bytes(),
               row[3].bytes() == "held" || row[3].bytes() == "halted", read_counts(row.subspan(5))});
      });
}

Hold read_hold(LedgerPort& transaction, std::int64_t batch_id) {
  Hold hold{.cause = Cause::file, .evidence = read_reasons(transaction, batch_id)};
  transaction.query(
      "SELECT cause, message, name, lost, received, file_id, file_date FROM _elek_batches WHERE id = ? AND "
      "cause IS NOT "
      "NULL",
      {batch_id}, [&](SqlRow row) {
        hold.cause = static_cast<Cause>(std::ranges::find(cause_names, row[0].bytes()) - cause_names.begin());
        hold.message = row[1].text();
        hold.batch = row[2].text();
        hold.lost = row[3].integer();
        hold.has_rows = row[4].integer() != 0 || hold.cause == Cause::deleted;
        hold.set_kind(kind_by(row[5], row[6]));
      });
  transaction.query(
      "SELECT line, reasons, raw FROM _elek_samples WHERE batch_id = ? ORDER BY line", {batch_id},
      [&](SqlRow row) { hold.samples.push_back({row[0].integer(), row[1].text(), row[2].text()}); });
  return hold;
}

std::vector<Batch> stopped_batches(LedgerPort& transaction, std::int64_t table_id) {
  return select_batches(transaction, "table_id = ? AND state IN ('held', 'halted')", {table_id});
}

std::vector<Batch> batches_with_entries(LedgerPort& transaction, std::int64_t table_id) {
  return select_batches(transaction,
                        "table_id = ? AND id IN (SELECT batch_id FROM _elek_quarantine WHERE state IN "
                        "('open', 'discarded') OR fixed IS NOT NULL) ORDER BY id",
                        {table_id});
}

std::vector<Batch> unverified_batches(LedgerPort& transaction, std::int64_t table_id) {
  return select_batches(transaction, "table_id = ? AND unverified > 0", {table_id});
}

std::vector<Batch> latest_batches(LedgerPort& transaction, std::int64_t table_id) {
  return select_batches(transaction,
                        "table_id = ? AND state = 'committed' AND file_date IS NOT DISTINCT FROM "
                        "(SELECT max(file_date) FROM _elek_batches WHERE table_id = ? AND state = "
                        "'committed' AND file_date < ?)",
                        {table_id, table_id, first_epoch_date});
}

std::optional<std::string> file_with_digest(LedgerPort& transaction, const Batch& batch) {
  const auto twins =
      select_batches(transaction,
                     "table_id = ? AND digest = ? AND name <> ? AND state = 'committed' AND received > 0 AND "
                     "id = (SELECT settled_id FROM _elek_files f WHERE f.id = file_id)",
                     {batch.table_id, batch.digest, batch.name});
  return twins.empty() ? std::nullopt : std::optional(twins.front().name);
}

std::optional<std::int64_t> first_generation(LedgerPort& transaction, std::int64_t file_id) {
  const std::int64_t generation = transaction.integer(
      "SELECT min(generation) FROM _elek_batches WHERE file_id = ? AND state IN ('committed', 'undone')",
      {file_id});
  return generation != 0 ? std::optional(generation) : std::nullopt;
}

}  // namespace elek::ledger
