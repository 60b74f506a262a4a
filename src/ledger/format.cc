#include "ledger/format.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "ledger/moving/whereabouts.h"
#include "ledger/schema.h"
#include "ledger/upgrade.h"
#include "results/fates.h"
#include "types/line.h"

namespace elek::ledger {
namespace {

// The views lie beside the users' tables, and are made again if they were dropped with those.
constexpr std::string_view views = R"sql(
CREATE VIEW elek_steps AS
  SELECT b.run_id, b.model, b.published, b.computed, b.scope, s.step, s.verb, s.text, s.why, s.rows_in,
    s.rows_out, s.unmatched, s.multiplied
  FROM _elek_build_steps s JOIN _elek_builds b ON b.id = s.build_id;
CREATE VIEW elek_offsets AS
  SELECT t.name AS table_name, p.topic, p.number AS partition_number, p.next_offset,
    nullif(s.name, '') AS source
  FROM _elek_partitions p JOIN _elek_sources s ON s.id = p.source_id JOIN _elek_tables t ON t.id = s.table_id
  WHERE t.retired = 0;
CREATE VIEW elek_messages AS
  SELECT q.id, r.topic, r.number AS partition_number, {line} AS message_offset, e.sent_text AS sent_at,
    e.message_key, e.headers, e.payload, {time e.sent_text} AS sent_time
  FROM _elek_envelopes e JOIN _elek_quarantine q ON q.batch_id = e.batch_id AND q.line = e.line
  JOIN _elek_ranges r ON r.batch_id = e.batch_id;
CREATE VIEW elek_missing AS
  SELECT t.name AS table_name, m.sender, m.first_number, m.last_number, m.lost
  FROM _elek_missing m JOIN _elek_tables t ON t.id = m.table_id WHERE t.retired = 0;
CREATE VIEW elek_decisions AS
  SELECT d.id, coalesce(t.name, nullif(d.subject, '')) AS table_name, b.name AS batch, b.version, b.digest, d.action,
    d.row_count, d.who, d.why, d.decided_at, b.sender AS source, {time d.decided_at} AS decided_time
  FROM _elek_decisions d LEFT JOIN _elek_batches b ON b.id = d.batch_id LEFT JOIN _elek_tables t ON t.id = b.table_id
  WHERE b.id IS NOT NULL OR d.subject IS NOT NULL;
CREATE VIEW elek_incidents AS
  SELECT name AS id, subject AS table_name, cause, title, opened_at, closed_at, root_cause, fix,
    sender AS source, {time opened_at} AS opened_time, {time closed_at} AS closed_time
  FROM _elek_incidents;
CREATE VIEW elek_waivers AS
  SELECT id, subject AS table_name, name, who, why, waived_at, {time waived_at} AS waived_time FROM _elek_waivers;
CREATE VIEW elek_forgotten AS
  SELECT id, target AS table_name, column_names, row_count, who, why, forgotten_at, finished_at, blanked,
    {time forgotten_at} AS forgotten_time, {time finished_at} AS finished_time
  FROM _elek_forgotten;
CREATE VIEW elek_alerts AS
  SELECT id, body, raised_at, sent_at, {time raised_at} AS raised_time, {time sent_at} AS sent_time FROM _elek_alerts;
CREATE VIEW elek_runs AS
  SELECT id, command, started_at, finished_at, outcome, elek_version, {time started_at} AS started_time,
    {time finished_at} AS finished_time
  FROM _elek_runs;
CREATE VIEW elek_batches AS
  SELECT b.id, t.name AS table_name, b.name AS batch, b.version, b.state, b.cause, b.message, b.digest,
    b.run_id, b.recorded_at, received, loaded, updated, duplicate, stale, conflict, quarantined,
    unverified, halted, repaired, late, lost, deleted, b.sender AS source, {time b.recorded_at} AS recorded_time
  FROM _elek_batches b JOIN _elek_tables t ON t.id = b.table_id WHERE t.retired = 0;
CREATE VIEW elek_quarantine AS
  SELECT q.id, t.name AS table_name, b.name AS batch, {line} AS line, q.fate, q.state, q.reasons, q.raw, q.batch_id,
    q.fixed, q.closed_at, b.sender AS source, {time q.closed_at} AS closed_time, q.fixed_by, q.fixed_columns
  FROM _elek_quarantine q JOIN _elek_batches b ON b.id = q.batch_id JOIN _elek_tables t ON t.id = b.table_id
  WHERE t.retired = 0;
CREATE VIEW elek_checks AS
  SELECT c.id, c.run_id, r.started_at AS checked_at, c.subject AS table_name, c.name, c.batch, c.outcome, c.value, c.message, c.window_start, c.group_name, c.measured, c.baseline, c.waived,
    c.sender AS source, {time r.started_at} AS checked_time
  FROM _elek_checks c JOIN _elek_runs r ON r.id = c.run_id
)sql";

std::int64_t stored_version(LedgerPort& transaction) {
  if (!transaction.has_table("_elek_ledger")) return 0;
  const std::int64_t version = transaction.integer("SELECT format FROM _elek_ledger");
  if (version > format_version())
    throw Error(ErrorKind::usage,
                fmt::format("the store's ledger has format {}, and this elek knows formats up to {}", version,
                            format_version()),
                {}, "upgrade elek");
  return version;
}

// The ledger's times are text in UTC. `{time COLUMN}` gives one the store's type for times.
std::string with_times(std::string sql, const Dialect& dialect) {
  constexpr std::string_view mark = "{time ";
  for (std::size_t start = 0; (start = sql.find(mark)) != std::string::npos;) {
    const std::size_t size = sql.find('}', start) - start;
    sql.replace(start, size + 1, dialect.time_in_utc(sql.substr(start + mark.size(), size - mark.size())));
  }
  return sql;
}

// Views that users have made on an older one stay.
void define_view(LedgerPort& transaction, std::string_view name, std::string_view view) {
  std::string sql = replace_all(
      with_times(std::string(view), transaction.dialect()), "{line}",
      fmt::format(
          "CASE WHEN q.line < {0} THEN q.line ELSE CAST((q.line - {0} - q.line % {1}) / {1} AS BIGINT) END",
          first_element_line, elements_max + 1));
  if (transaction.dialect().traits.replaces_views) {
    sql = replace_all(std::move(sql), "CREATE VIEW", "CREATE OR REPLACE VIEW");
  } else {
    transaction.execute(fmt::format("DROP VIEW IF EXISTS {}", name));
  }
  transaction.execute(sql);
}

void create_tables(LedgerPort& transaction) {
  for (const LedgerTable& table : declared_tables()) {
    transaction.define(table.definition());
    table.create_indexes(transaction);
    transaction.allow_updates(table.name);
  }
}

void create_ledger(LedgerPort& transaction) {
  create_tables(transaction);
  transaction.execute("INSERT INTO _elek_ledger (format) VALUES (?)", {format_version()});
}

// Those that are missing, or all.
void define_views(LedgerPort& transaction, bool replaces) {
  for (const std::string_view view : split(views, ';')) {
    const std::string_view name = split(trim(view), ' ')[2];
    if (!replaces && transaction.has_table(name)) continue;
    transaction.lock_ledger();
    if (replaces || !transaction.has_table(name)) define_view(transaction, name, view);
  }
}

}  // namespace

std::int64_t format_version() { return 4; }

bool exists(LedgerPort& transaction) { return stored_version(transaction) != 0; }

void prepare(Transaction& transaction, const StoreSettings& settings) {
  if (stored_version(transaction) != format_version()) {
    transaction.lock_ledger();
    const std::int64_t stored = stored_version(transaction);
    if (stored == format_version()) return settle_whereabouts(transaction, settings);
    stored == 0 ? create_ledger(transaction)
                : upgrade(transaction, stored, [&] { define_views(transaction, true); });
  }
  settle_whereabouts(transaction, settings);
  define_views(transaction, false);
}

bool is_current(LedgerPort& transaction) { return stored_version(transaction) == format_version(); }

void create_empty(LedgerPort& transaction) {
  transaction.lock_ledger();
  create_tables(transaction);
  define_views(transaction, false);
}

void remove(LedgerPort& transaction) {
  for (const std::string_view view : split(views, ';'))
    transaction.execute(fmt::format("DROP VIEW IF EXISTS {}", split(trim(view), ' ')[2]));
  for (const LedgerTable& table : declared_tables())
    transaction.execute(fmt::format("DROP TABLE {}", table.name));
}

std::unique_ptr<Store> open_upgraded(const StoreSettings& settings, StoreAccess access,
                                     const Resources& resources) {
  std::unique_ptr<Store> store = open_store(settings, access, resources);
  const std::int64_t stored = stored_version(*store->read());
  if (stored == format_version()) require_live(*store->read(), settings);
  if (stored == 0 || stored == format_version()) return store;
  try {
    if (access == StoreAccess::read) {
      store.reset();
      store = open_store(settings, StoreAccess::rehearsal, resources);
    }
    store->with_enough_memory([&] {
      const auto transaction = store->write();
      prepare(*transaction);
      transaction->commit();
    });
  } catch (const Error& error) {
    if (access != StoreAccess::read || error.kind() == ErrorKind::interrupted) throw;
    throw Error(error.kind(),
                fmt::format("the ledger has format {}, and its upgrade cannot be tried out: {}", stored,
                            error.what()),
                error.place(), "upgrade it with elek run, as a user who may write to the store");
  }
  return store;
}

std::string count_columns(std::string_view pattern) {
  std::string list;
  Counts{}.for_each_of_a_batch([&](std::string_view name, std::int64_t) {
    list += (list.empty() ? "" : ", ") + fmt::format(fmt::runtime(pattern), name);
  });
  return list;
}

Counts read_counts(SqlRow row) {
  Counts counts;
  std::size_t column = 0;
  counts.for_each_of_a_batch([&](std::string_view, std::int64_t& count) { count = row[column++].integer(); });
  return counts;
}

}  // namespace elek::ledger
