#include "ledger/batches.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/text.h"
#include "ledger/format.h"
#include "ledger/positions/extracts.h"
#include "ledger/positions/partitions.h"
#include "ledger/publishing/checks.h"
#include "ledger/runs.h"
#include "ledger/totals.h"

namespace elek::ledger {
namespace {

constexpr std::array<std::string_view, 3> kind_names{"file", "range", "extract"};

BatchKind kind_named(const SqlValue& name) {
  return static_cast<BatchKind>(std::ranges::find(kind_names, name.bytes()) - kind_names.begin());
}

std::optional<std::string> unless_empty(const nlohmann::json& json) {
  return json.empty() ? std::nullopt : std::optional(json_text(json));
}

LedgerRow cells_of(const Counts& counts) {
  invariant(counts.balanced(), "the fates of a batch add up to its rows");
  LedgerRow cells;
  counts.for_each_of_a_batch(
      [&](std::string_view name, std::int64_t count) { cells.push_back({name, count}); });
  return cells;
}

void close_batch(LedgerPort& transaction, const Batch& batch, const Counts& counts,
                 const ReasonTally& reasons, const Repairs& repairs, const Hold* hold) {
  const std::array lists{unless_empty(reasons.sorted()), unless_empty(repairs.by_column),
                         hold != nullptr ? unless_empty(hold->samples) : std::nullopt};
  LedgerRow changes = cells_of(counts);
  changes.insert(changes.end(), {{"state", hold == nullptr   ? "committed"
                                           : batch.halted_at ? "halted"
                                                             : "held"},
                                 {"cause", hold != nullptr ? name_of(hold->cause) : SqlValue()},
                                 {"message", hold != nullptr ? hold->message : SqlValue()},
                                 {"halted_at", batch.halted_at},
                                 {"set_aside", batch.set_aside},
                                 {"marks_in_doubt", batch.doubts.bits()},
                                 {"epoch", batch.epoch},
                                 {"place_date", batch.extras.place_date},
                                 {"place_name", SqlValue::unless_empty(batch.extras.place_name)},
                                 {"byte_count", batch.extras.byte_count},
                                 {"last_line", batch.extras.last_line},
                                 {"mended_batch", batch.extras.mended_batch},
                                 {"landmarks", SqlValue::unless_empty(batch.extras.landmarks)},
                                 {"has_times", batch.extras.has_times},
                                 {"failures", batch.failures},
                                 {"is_whole", batch.is_whole},
                                 {"reasons", lists[0]},
                                 {"repairs", lists[1]},
                                 {"samples", lists[2]}});
  if (batch.revision != 0) return update_batch(transaction, batch.id, changes);
  // No totals are kept of a new batch.
  changes.push_back({"revision", 1});
  transaction.update_numbered("_elek_batches", batch.id, std::move(changes));
}

std::vector<Batch> select_batches(LedgerPort& transaction, std::string_view condition,
                                  std::initializer_list<SqlValue> parameters) {
  static const std::string select = fmt::format(
      "SELECT id, table_id, file_id, name, version, file_date, arrival, covers_until, digest, header, "
      "generation, marks_in_doubt, set_aside, halted_at, failures, revision, kind, epoch, in_loading_order, "
      "is_whole, lines_repeat, source_id, state, run_id, place_date, place_name, byte_count, last_line, "
      "mended_batch, landmarks, lacks_null_members, has_times, sender, reloaded_batch, {} FROM _elek_batches "
      "WHERE ",
      count_columns("{}"));
  std::vector<Batch> batches;
  transaction.query(select + std::string(condition), parameters, [&](SqlRow row) {
    const auto flag = [&](std::size_t column) { return row[column].integer() != 0; };
    batches.emplace_back(
        row[0].integer(), row[1].integer(), row[2].integer(), row[3].text(), row[4].integer(),
        row[5].maybe_integer(), row[6].integer(), row[7].integer(), row[8].text(), row[9].text(),
        row[10].integer(), Doubts::of_bits(row[11].integer()), flag(12), read_counts(row.subspan(34)),
        row[13].maybe_integer(), row[14].integer(), row[15].integer(), kind_named(row[16]), row[17].integer(),
        flag(18), flag(19), flag(20), SourceId{row[21].integer()}, row[22].text(), row[23].integer(),
        Batch::Extras{row[24].maybe_integer(), row[25].text(), row[26].integer(), row[27].integer(),
                      row[28].integer(), row[29].text(), flag(30), flag(31), row[33].integer()},
        row[32].text());
  });
  return batches;
}

Batch no_batch() { return {.generation = std::numeric_limits<std::int32_t>::max()}; }

}  // namespace

Origin origin_of(const Batch& batch) {
  return {batch.id,
          batch.file_id,
          batch.generation,
          batch.kind,
          batch.in_loading_order || batch.kind == BatchKind::extract,
          batch.epoch,
          batch.extras.place_date ? batch.extras.place_date : batch.file_date,
          batch.extras.place_name.empty() ? batch.name : batch.extras.place_name,
          batch.version,
          batch.arrival,
          batch.covers_until,
          batch.extras.last_line,
          batch.extras.mended_batch,
          batch.extras.lacks_null_members,
          batch.extras.reloaded_batch != 0,
          std::to_underlying(batch.source_id),
          batch.sender};
}

std::strong_ordering compare_arrival(const Batch& a, const Batch& b) {
  return compare_arrival(origin_of(a), origin_of(b));
}

void update_batch(LedgerPort& transaction, std::int64_t batch_id, const LedgerRow& changes) {
  std::string sql = "UPDATE _elek_batches SET revision = revision + 1";
  std::vector<SqlValue> values;
  for (const auto& [column, value] : changes) {
    sql += fmt::format(", {} = {}", column, value.is_null() ? "NULL" : "?");
    if (!value.is_null()) values.push_back(value);
  }
  values.emplace_back(batch_id);
  change_batches(transaction, {batch_id}, [&] { transaction.run(sql + " WHERE id = ?", values, {}); });
}

void write_counts(LedgerPort& transaction, const Batch& batch, const Counts& counts) {
  LedgerRow changes = cells_of(counts);
  changes.push_back({"failures", batch.failures});
  update_batch(transaction, batch.id, changes);
}

ReasonTally read_reasons(LedgerPort& transaction, std::int64_t batch_id) {
  ReasonTally reasons;
  transaction.query("SELECT reasons, name FROM _elek_batches WHERE id = ?", {batch_id},
                    [&](SqlRow row) { reasons = reasons_in(row[0], row[1].text()); });
  return reasons;
}

void write_reasons(LedgerPort& transaction, std::int64_t batch_id, const ReasonTally& reasons) {
  update_batch(transaction, batch_id, {{"reasons", unless_empty(reasons.sorted())}});
}

void add_repairs(LedgerPort& transaction, std::int64_t batch_id, const Repairs& repairs) {
  if (repairs.by_column.empty()) return;
  Repairs all;
  transaction.query("SELECT repairs FROM _elek_batches WHERE id = ?", {batch_id},
                    [&](SqlRow row) { all.by_column = from_json_cell<decltype(all.by_column)>(row[0]); });
  update_batch(transaction, batch_id, {{"repairs", json_text((all += repairs).by_column)}});
}

void record_decision(LedgerPort& transaction, std::int64_t batch_id, std::string_view action,
                     std::int64_t rows, const std::string& why) {
  transaction.execute(
      "INSERT INTO _elek_decisions (batch_id, action, row_count, who, why, decided_at) VALUES (?, ?, ?, ?, "
      "?, ?)",
      {batch_id, action, rows, current_user(), why, timestamp_text(now())});
}

void record_decision(LedgerPort& transaction, const std::string& table, std::string_view action,
                     std::int64_t rows, const std::string& why) {
  transaction.execute(
      "INSERT INTO _elek_decisions (batch_id, subject, action, row_count, who, why, decided_at) "
      "VALUES (0, ?, ?, ?, ?, ?, ?)",
      {table, action, rows, current_user(), why, timestamp_text(now())});
}

std::vector<Decision> decisions_on(LedgerPort& transaction, const Batch& batch) {
  std::vector<Decision> decisions;
  transaction.query(
      "SELECT action, who, why FROM _elek_decisions d JOIN _elek_batches b ON b.id = d.batch_id "
      "WHERE coalesce(b.reloaded_batch, b.id) = ? ORDER BY d.id",
      {batch.first_id()},
      [&](SqlRow row) { decisions.emplace_back(row[0].text(), row[1].text(), row[2].text()); });
  return decisions;
}

std::set<std::int64_t> ids_of(std::span<const Batch> batches) {
  const auto ids = std::views::transform(batches, &Batch::id);
  return {ids.begin(), ids.end()};
}

std::string last_accepted_at(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.text(
      "SELECT max(decided_at) FROM _elek_decisions d JOIN _elek_batches b ON b.id = d.batch_id "
      "WHERE b.table_id = ? AND action = 'accept'",
      {table_id});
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
    update_batch(transaction, batch.id,
                 {{"arrival", batch.arrival},
                  {"covers_until", batch.covers_until},
                  {"header", Blob{batch.header}},
                  {"generation", batch.generation},
                  {"file_date", batch.file_date},
                  {"run_id", run_id},
                  {"recorded_at", timestamp_text(now())}});
    return;
  }
  if (stopped_id != 0) supersede_stopped(transaction, stopped_id);
  const std::int64_t last_version =
      batch.file_id == 0 ? 0
                         : transaction.integer(
                               "SELECT version FROM _elek_batches WHERE file_id = ? ORDER BY id DESC LIMIT 1",
                               {batch.file_id});
  open_version(transaction, last_version + 1, run_id, batch);
}

void open_version(LedgerPort& transaction, std::int64_t version, std::int64_t run_id, Batch& batch) {
  batch.halted_at.reset();
  batch.revision = 0;
  batch.version = version;
  batch.id =
      transaction.insert_numbered("_elek_batches", {{"table_id", batch.table_id},
                                                    {"file_id", batch.file_id},
                                                    {"name", batch.name},
                                                    {"version", version},
                                                    {"source_id", batch.source_id},
                                                    {"sender", SqlValue::unless_empty(batch.sender)},
                                                    {"kind", kind_names[std::to_underlying(batch.kind)]},
                                                    {"epoch", batch.epoch},
                                                    {"in_loading_order", batch.in_loading_order},
                                                    {"file_date", batch.file_date},
                                                    {"arrival", batch.arrival},
                                                    {"covers_until", batch.covers_until},
                                                    {"digest", batch.digest},
                                                    {"header", Blob{batch.header}},
                                                    {"generation", batch.generation},
                                                    {"state", "open"},
                                                    {"run_id", run_id},
                                                    {"recorded_at", timestamp_text(now())}});
}

void open_reloaded(LedgerPort& transaction, const Batch& earlier, std::int64_t run_id, Batch& batch) {
  batch.extras.reloaded_batch = earlier.first_id();
  batch.extras.lacks_null_members = batch.lines_repeat = false;
  batch.file_id != 0 ? open_batch(transaction, 0, "", run_id, batch)
                     : open_version(transaction, earlier.version + 1, run_id, batch);
  transaction.execute(
      "UPDATE _elek_batches SET reloaded_batch = ?, times = (SELECT times FROM _elek_batches WHERE id = ?) "
      "WHERE id = ?",
      {batch.extras.reloaded_batch, earlier.id, batch.id});
  if (batch.file_id != 0)
    transaction.execute("UPDATE _elek_files SET settled_id = ? WHERE id = ?", {batch.id, batch.file_id});
  else
    transaction.execute("UPDATE _elek_ranges SET batch_id = ? WHERE batch_id = ?", {batch.id, earlier.id});
}

void commit_batch(LedgerPort& transaction, const Batch& batch, const Counts& counts,
                  const ReasonTally& reasons, const Repairs& repairs) {
  close_batch(transaction, batch, counts, reasons, repairs, nullptr);
  if (batch.revision != 0) drop_held(transaction, batch.id);
}

void stop_batch(LedgerPort& transaction, const Batch& batch, const Counts& counts, const Hold& hold) {
  close_batch(transaction, batch, counts, hold.evidence, {}, &hold);
  transaction.execute("UPDATE _elek_files SET stopped_id = ? WHERE id = ?", {batch.id, batch.file_id});
}

void discard_batch(LedgerPort& transaction, const Batch& batch) {
  skip_ranges(transaction, batch);
  skip_held(transaction, batch);
  if (!batch.halted_at) write_reasons(transaction, batch.id, {});
  update_batch(transaction, batch.id, {{"state", "discarded"}});
  transaction.execute("UPDATE _elek_files SET stamp = NULL, settled_id = ?, stopped_id = NULL WHERE id = ?",
                      {batch.id, batch.file_id});
}

void supersede_stopped(LedgerPort& transaction, std::int64_t batch_id) {
  const Batch batch = read_batch(transaction, batch_id);
  drop_held(transaction, batch_id);
  if (batch.state == "held") update_batch(transaction, batch_id, {{"state", "superseded"}, {"samples", {}}});
  // What a halted batch has written stays written.
  if (batch.state == "halted")
    update_batch(transaction, batch_id,
                 {{"state", "committed"},
                  {"samples", {}},
                  {"halted", 0},
                  {"received", batch.counts.received - batch.counts[Fate::halted]}});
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

std::vector<Batch> batches_of_file(LedgerPort& transaction, std::int64_t file_id, std::int64_t first_id) {
  return select_batches(transaction, "file_id = ? AND id >= ? ORDER BY id", {file_id, first_id});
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

Batch last_committed(LedgerPort& transaction, SourceId source) {
  const std::vector<Batch> found =
      select_batches(transaction, "source_id = ? AND state = 'committed' ORDER BY id DESC LIMIT 1", {source});
  return found.empty() ? no_batch() : found[0];
}

bool has_later_sender(LedgerPort& transaction, const Batch& batch) {
  return transaction.integer(
             "SELECT 1 FROM _elek_batches WHERE table_id = ? AND source_id <> ? AND state <> 'held' AND "
             "CASE WHEN file_date IS NULL THEN covers_until ELSE arrival END >= ? LIMIT 1",
             {batch.table_id, batch.source_id, batch.arrival + (batch.file_date ? 1 : 0)}) != 0;
}

std::int64_t last_batch_id(LedgerPort& transaction, SourceId source) {
  return transaction.integer("SELECT max(id) FROM _elek_batches WHERE source_id = ?", {source});
}

std::set<std::int64_t> batches_between(LedgerPort& transaction, SourceId source, std::string_view state,
                                       std::int64_t first_id, std::int64_t next_id) {
  return transaction.integers(
      "SELECT id FROM _elek_batches WHERE source_id = ? AND id >= ? AND id < ? AND state = ?",
      {source, first_id, next_id, state});
}

std::string batches_query(SourceId source) {
  return fmt::format("SELECT id FROM _elek_batches WHERE source_id = {}", std::to_underlying(source));
}

bool has_other_files(LedgerPort& transaction, const Batch& batch, std::int64_t before_id) {
  return transaction.integer(
             "SELECT 1 FROM _elek_batches WHERE table_id = ? AND (state = 'committed' OR halted_at IS NOT "
             "NULL) AND file_id <> ? AND id < ? LIMIT 1",
             {batch.table_id, batch.file_id, before_id}) != 0;
}

bool has_deleted_rows(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integer("SELECT 1 FROM _elek_batches WHERE table_id = ? AND deleted > 0 LIMIT 1",
                             {table_id}) != 0;
}

std::string first_recorded_at(LedgerPort& transaction, SourceId source) {
  return transaction.text("SELECT recorded_at FROM _elek_batches WHERE source_id = ? ORDER BY id LIMIT 1",
                          {source});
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
  return transaction.text("SELECT recorded_at FROM _elek_batches WHERE id = ?", {batch_id});
}

std::int64_t count_batches(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integer(
      "SELECT count(*) FROM _elek_batches WHERE table_id = ? AND state <> 'superseded'", {table_id});
}

void for_each_batch(LedgerPort& transaction, std::int64_t table_id,
                    const std::function<void(const BatchSummary&)>& visit) {
  transaction.query(
      fmt::format("SELECT name, kind, recorded_at, state, {} FROM _elek_batches "
                  "WHERE table_id = ? AND state <> 'superseded' ORDER BY coalesce(file_date, 0), id",
                  count_columns("{}")),
      {table_id}, [&](SqlRow row) {
        visit({row[0].bytes(), kind_named(row[1]), row[2].bytes(),
               row[3].bytes() == "held" || row[3].bytes() == "halted", read_counts(row.subspan(4))});
      });
}

Hold read_hold(LedgerPort& transaction, std::int64_t batch_id) {
  Hold hold{.cause = Cause::file};
  transaction.query(
      "SELECT cause, message, name, reasons, samples, received, lost, kind, sender FROM _elek_batches WHERE "
      "id = ? "
      "AND cause IS NOT NULL",
      {batch_id}, [&](SqlRow row) {
        const auto cause =
            static_cast<Cause>(std::ranges::find(cause_names, row[0].bytes()) - cause_names.begin());
        hold = {cause,
                row[1].text(),
                row[2].text(),
                reasons_in(row[3], row[2].text()),
                from_json_cell<std::vector<Hold::Sample>>(row[4]),
                row[5].integer() != 0 || cause == Cause::deleted,
                row[6].integer(),
                kind_named(row[7]),
                row[8].text()};
      });
  return hold;
}

std::vector<Batch> stopped_batches(LedgerPort& transaction, std::int64_t table_id) {
  return select_batches(transaction, "table_id = ? AND state IN ('held', 'halted')", {table_id});
}

std::vector<Batch> stopped_batches(LedgerPort& transaction, std::int64_t table_id, SourceId source) {
  std::vector<Batch> stopped = stopped_batches(transaction, table_id);
  std::erase_if(stopped, [&](const Batch& batch) { return batch.source_id != source; });
  return stopped;
}

std::vector<Batch> unwritten_batches(LedgerPort& transaction, std::int64_t table_id) {
  return select_batches(transaction, "table_id = ? AND state IN ('held', 'halted', 'discarded') ORDER BY id",
                        {table_id});
}

std::vector<Batch> unfinished_batches(LedgerPort& transaction, const std::set<std::int64_t>& table_ids) {
  if (table_ids.empty()) return {};
  return select_batches(
      transaction,
      fmt::format(
          "id IN (SELECT id FROM _elek_batches WHERE table_id IN ({0}) AND state IN ('held', 'halted') "
          "UNION ALL SELECT id FROM _elek_batches WHERE table_id IN ({0}) AND unverified > 0)",
          fmt::join(table_ids, ",")),
      {});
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

Batch newest_whole(LedgerPort& transaction, const Batch& batch, Replace replace) {
  if (replace == Replace::none) return no_batch();
  if (replace == Replace::file)
    return batch.file_id != 0 ? last_committed(transaction, batch.table_id, batch.file_id) : no_batch();
  // A month that was placed behind its days may be later than its date says.
  // The sum keeps the store to its index by table.
  const std::string own = fmt::format("table_id = {} AND source_id + 0 = {}", batch.table_id,
                                      std::to_underlying(batch.source_id));
  std::vector<Batch> latest = select_batches(
      transaction,
      fmt::format(
          "{0} AND state = 'committed' AND file_date >= {1} - {2} AND (file_date = {1} OR place_date "
          "IS NOT NULL)",
          own,
          fmt::format("(SELECT max(file_date) FROM _elek_batches WHERE {} AND state = 'committed')", own),
          31 * day),
      {});
  // A name without a date may have any number of versions.
  if (latest.empty())
    latest = select_batches(transaction,
                            "id IN (SELECT coalesce((SELECT id FROM _elek_batches WHERE id = f.settled_id "
                            "AND state = 'committed'), (SELECT max(id) FROM _elek_batches WHERE file_id = "
                            "f.id AND state = 'committed')) FROM _elek_files f WHERE source_id = ?)",
                            {batch.source_id});
  // One that has halted has written rows too.
  std::ranges::move(
      select_batches(transaction, own + " AND state IN ('halted', 'discarded') AND halted_at IS NOT NULL",
                     {}),
      std::back_inserter(latest));
  return latest.empty() ? no_batch() : std::ranges::max(latest, [](const Batch& a, const Batch& b) {
    return compare_arrival(a, b) < 0;
  });
}

std::optional<std::string> file_with_digest(LedgerPort& transaction, const Batch& batch) {
  for (const Batch& twin : last_versions_with(transaction, batch.table_id, batch.source_id, batch.digest))
    if (twin.name != batch.name && twin.is_committed() && twin.counts.received > 0) return twin.name;
  return std::nullopt;
}

std::vector<Batch> last_versions_with(LedgerPort& transaction, std::int64_t table_id, SourceId source,
                                      const std::string& digest) {
  return select_batches(transaction,
                        "table_id = ? AND digest = ? AND id = (SELECT settled_id FROM _elek_files f WHERE "
                        "f.id = file_id AND f.source_id = ?) ORDER BY id DESC",
                        {table_id, digest, source});
}

std::optional<std::int64_t> first_generation(LedgerPort& transaction, std::int64_t file_id) {
  const std::int64_t generation = transaction.integer(
      "SELECT min(generation) FROM _elek_batches WHERE file_id = ? AND state IN ('committed', 'undone')",
      {file_id});
  return generation != 0 ? std::optional(generation) : std::nullopt;
}

}  // namespace elek::ledger
