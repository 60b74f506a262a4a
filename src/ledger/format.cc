#include "ledger/format.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "results/fates.h"
#include "types/line.h"

namespace elek::ledger {
namespace {

// Step N takes a ledger from format N to N + 1. A released step is never edited. No step adds a column to a
// table with a {serial}: after a crash, DuckDB's own clients could not replay that.
constexpr std::array<std::string_view, 3> migrations{R"sql(
CREATE TABLE _elek_ledger (format BIGINT NOT NULL);
INSERT INTO _elek_ledger VALUES (0);

CREATE TABLE _elek_runs (
  id {serial}, command TEXT NOT NULL, elek_version TEXT NOT NULL,
  started_at TEXT NOT NULL, finished_at TEXT, outcome TEXT);

-- A table that was dropped or renamed is retired, and a new one under its name starts afresh.
CREATE TABLE _elek_tables (
  id {serial}, name TEXT NOT NULL, target TEXT NOT NULL, retired BIGINT NOT NULL DEFAULT 0,
  generation BIGINT NOT NULL);
-- The generation is null for a column that has left the contract.
CREATE TABLE _elek_columns (
  table_id BIGINT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL, key_position BIGINT,
  ignored BIGINT NOT NULL, generation BIGINT);

-- The position of each file: its last settled version (committed or discarded), and a stopped one.
CREATE TABLE _elek_files (
  id {serial}, table_id BIGINT NOT NULL, name TEXT NOT NULL, stamp TEXT,
  settled_id BIGINT, stopped_id BIGINT, UNIQUE (table_id, name));

CREATE TABLE _elek_batches (
  id {serial}, table_id BIGINT NOT NULL, file_id BIGINT NOT NULL, name TEXT NOT NULL,
  version BIGINT NOT NULL, file_date BIGINT, arrival BIGINT NOT NULL, covers_until BIGINT NOT NULL,
  digest TEXT NOT NULL, header {blob}, generation BIGINT NOT NULL, marks_in_doubt BIGINT NOT NULL DEFAULT 0,
  set_aside BIGINT NOT NULL DEFAULT 0, halted_at BIGINT, failures BIGINT NOT NULL DEFAULT 0,
  revision BIGINT NOT NULL DEFAULT 0,
  state TEXT NOT NULL, cause TEXT, message TEXT, run_id BIGINT NOT NULL, recorded_at TEXT NOT NULL,
  received BIGINT, loaded BIGINT, updated BIGINT, duplicate BIGINT, stale BIGINT, conflict BIGINT,
  quarantined BIGINT, unverified BIGINT, halted BIGINT,
  repaired BIGINT, late BIGINT, lost BIGINT, deleted BIGINT,
  CHECK (received = loaded + updated + duplicate + stale + conflict + quarantined + unverified + halted));
CREATE INDEX _elek_batches_by_file ON _elek_batches (file_id);
CREATE INDEX _elek_batches_unverified ON _elek_batches (table_id, unverified);
CREATE INDEX _elek_batches_by_digest ON _elek_batches (table_id, digest);
CREATE INDEX _elek_batches_by_state ON _elek_batches (table_id, state, file_date);

-- Under `replace: file`: other files that have a stored row too, and keep it if its own file drops it.
CREATE TABLE _elek_claims (
  table_id BIGINT NOT NULL, row_key {blob} NOT NULL, file_id BIGINT NOT NULL, batch_id BIGINT NOT NULL,
  line BIGINT NOT NULL, content BIGINT NOT NULL, PRIMARY KEY (table_id, row_key, file_id));
CREATE INDEX _elek_claims_by_file ON _elek_claims (file_id);

CREATE TABLE _elek_reasons (
  batch_id BIGINT NOT NULL, column_name TEXT NOT NULL, rule TEXT NOT NULL, row_count BIGINT NOT NULL,
  line BIGINT NOT NULL, message TEXT NOT NULL);
CREATE INDEX _elek_reasons_by_batch ON _elek_reasons (batch_id);

CREATE TABLE _elek_quarantine (
  id {serial}, batch_id BIGINT NOT NULL, line BIGINT NOT NULL, fate TEXT NOT NULL, state TEXT NOT NULL,
  reasons TEXT NOT NULL, raw {blob}, fixed {blob}, fixed_in BIGINT, closed_at TEXT);
CREATE INDEX _elek_quarantine_by_batch ON _elek_quarantine (batch_id, line);

-- Some of the rows that a held batch would have had rejected.
CREATE TABLE _elek_samples (batch_id BIGINT NOT NULL, line BIGINT NOT NULL, reasons TEXT NOT NULL, raw {blob});

-- How large a column's values were in a batch. Batches of one level were found alike.
CREATE TABLE _elek_scales (
  table_id BIGINT NOT NULL, column_name TEXT NOT NULL, batch_id BIGINT NOT NULL, level BIGINT NOT NULL,
  histogram TEXT NOT NULL, PRIMARY KEY (table_id, column_name, batch_id));

CREATE TABLE _elek_decisions (
  id {serial}, batch_id BIGINT NOT NULL, action TEXT NOT NULL, row_count BIGINT NOT NULL, who TEXT NOT NULL,
  why TEXT NOT NULL, decided_at TEXT NOT NULL);

CREATE TABLE _elek_incidents (
  id {serial}, name TEXT NOT NULL, subject TEXT NOT NULL, cause TEXT NOT NULL, title TEXT NOT NULL,
  opened_at TEXT NOT NULL, closed_at TEXT, root_cause TEXT, fix TEXT);
CREATE TABLE _elek_incident_batches (incident_id BIGINT NOT NULL, batch TEXT NOT NULL);
CREATE TABLE _elek_notes (
  id {serial}, incident_id BIGINT NOT NULL, noted_at TEXT NOT NULL, who TEXT NOT NULL, text TEXT NOT NULL);

CREATE TABLE _elek_checks (
  id {serial}, run_id BIGINT NOT NULL, subject TEXT NOT NULL, name TEXT NOT NULL, batch TEXT,
  outcome TEXT NOT NULL, value DOUBLE PRECISION, message TEXT, window_start TEXT, group_name TEXT,
  measured DOUBLE PRECISION, baseline DOUBLE PRECISION, waived BIGINT NOT NULL, findings {blob},
  standing BIGINT NOT NULL);
CREATE INDEX _elek_checks_by_subject ON _elek_checks (subject, standing);

CREATE TABLE _elek_waivers (
  id {serial}, subject TEXT NOT NULL, name TEXT NOT NULL, findings {blob}, who TEXT NOT NULL,
  why TEXT NOT NULL, waived_at TEXT NOT NULL);

-- A table's or model's version rises with each change, and each window notes the last that touched it.
CREATE TABLE _elek_versions (
  target TEXT PRIMARY KEY, definition TEXT NOT NULL, version BIGINT NOT NULL, all_changed BIGINT NOT NULL,
  arrived BIGINT);
CREATE TABLE _elek_changes (
  target TEXT NOT NULL, window_start BIGINT NOT NULL, version BIGINT NOT NULL,
  PRIMARY KEY (target, window_start));

-- The versions that a model or check has seen, and what a check found in each window.
CREATE TABLE _elek_readers (reader TEXT PRIMARY KEY, definition TEXT NOT NULL, versions TEXT NOT NULL);
CREATE TABLE _elek_verdicts (
  reader TEXT NOT NULL, window_start BIGINT NOT NULL, basis BIGINT NOT NULL, has_rows BIGINT NOT NULL,
  value DOUBLE PRECISION, message TEXT, group_name TEXT, measured DOUBLE PRECISION,
  baseline DOUBLE PRECISION, findings {blob}, PRIMARY KEY (reader, window_start));

CREATE TABLE _elek_builds (
  id {serial}, run_id BIGINT NOT NULL, model TEXT NOT NULL, published BIGINT NOT NULL,
  computed TEXT NOT NULL, scope TEXT, obstacle TEXT);
CREATE INDEX _elek_builds_by_model ON _elek_builds (model, id);
CREATE TABLE _elek_steps (
  build_id BIGINT NOT NULL, step BIGINT NOT NULL, verb TEXT NOT NULL, text TEXT, why TEXT,
  rows_in BIGINT NOT NULL, rows_out BIGINT NOT NULL, unmatched BIGINT, multiplied BIGINT,
  PRIMARY KEY (build_id, step))
)sql",
                                                     R"sql(
CREATE TABLE _elek_groups (table_id BIGINT PRIMARY KEY, name TEXT NOT NULL);
-- The position of each partition. Its epoch rises when its offsets start again.
CREATE TABLE _elek_partitions (
  table_id BIGINT NOT NULL, topic TEXT NOT NULL, number BIGINT NOT NULL, topic_id TEXT NOT NULL,
  epoch BIGINT NOT NULL, next_offset BIGINT NOT NULL, arrived BIGINT, active_at BIGINT NOT NULL,
  recent TEXT NOT NULL, PRIMARY KEY (table_id, topic, number));
-- The offsets of a batch. One that stands for a gap may have several ranges.
CREATE TABLE _elek_ranges (
  batch_id BIGINT NOT NULL, topic TEXT NOT NULL, number BIGINT NOT NULL, topic_id TEXT NOT NULL,
  first_offset BIGINT NOT NULL, next_offset BIGINT NOT NULL, PRIMARY KEY (batch_id, number));
-- What came with each message in quarantine. The payload is there if it was not JSON.
CREATE TABLE _elek_envelopes (
  batch_id BIGINT NOT NULL, line BIGINT NOT NULL, sent_at BIGINT NOT NULL, sent_text TEXT NOT NULL,
  message_key {blob}, headers TEXT, payload {blob}, PRIMARY KEY (batch_id, line));
-- Tombstones, so that no older row comes back from quarantine.
CREATE TABLE _elek_graves (
  table_id BIGINT NOT NULL, key_hash BIGINT NOT NULL, batch_id BIGINT NOT NULL, line BIGINT NOT NULL);
CREATE INDEX _elek_graves_by_key ON _elek_graves (table_id, key_hash);
-- The numbers that each sender has used, and those among them that have not come.
CREATE TABLE _elek_senders (
  table_id BIGINT NOT NULL, sender TEXT NOT NULL, lowest BIGINT NOT NULL, highest BIGINT NOT NULL,
  PRIMARY KEY (table_id, sender));
CREATE TABLE _elek_missing (
  table_id BIGINT NOT NULL, sender TEXT NOT NULL, first_number BIGINT NOT NULL, last_number BIGINT NOT NULL,
  due BIGINT NOT NULL, lost BIGINT NOT NULL, PRIMARY KEY (table_id, sender, first_number));
CREATE INDEX _elek_missing_by_due ON _elek_missing (table_id, lost, due)
)sql",
                                                     R"sql(
-- The entries of the quarantine that are no plain rows, by the numbers of RecordKind. Earlier formats told
-- them only by elek's own messages.
CREATE TABLE _elek_record_kinds (
  batch_id BIGINT NOT NULL, line BIGINT NOT NULL, kind BIGINT NOT NULL, PRIMARY KEY (batch_id, line));
INSERT INTO _elek_record_kinds SELECT DISTINCT batch_id, line, 1 FROM _elek_quarantine
  WHERE reasons LIKE '%"column":null,"rule":"totals","message":"this is a row of totals%';
INSERT INTO _elek_record_kinds SELECT DISTINCT batch_id, line, 2 FROM _elek_quarantine
  WHERE reasons LIKE '%"column":null,"rule":"tombstone","message":"the message has no value%'
  OR reasons LIKE '%"column":null,"rule":"tombstone","message":"its batch was sent to quarantine%';
-- The generations in which a column was out of the contract. The end is null while it still is.
CREATE TABLE _elek_absences (
  table_id BIGINT NOT NULL, name TEXT NOT NULL, first_generation BIGINT NOT NULL, next_generation BIGINT);
-- Why a table lacks rows that its source has, though none of its own batches is stopped.
CREATE TABLE _elek_waits (table_id BIGINT PRIMARY KEY, reason TEXT NOT NULL);
ALTER TABLE _elek_partitions ADD COLUMN last_offset BIGINT;
ALTER TABLE _elek_partitions ADD COLUMN leader_epoch BIGINT;
ALTER TABLE _elek_partitions ADD COLUMN caught_up_at BIGINT;
ALTER TABLE _elek_columns ADD COLUMN contract_id TEXT;
-- How rows were packed and merged, for those that the journal and the sightings keep.
CREATE TABLE _elek_layouts (id {serial}, table_id BIGINT NOT NULL, definition TEXT NOT NULL);
-- What each merge found and was given, in parts. Part 0 starts a step.
CREATE TABLE _elek_journal (
  id {serial}, table_id BIGINT NOT NULL, part BIGINT NOT NULL, batch_id BIGINT NOT NULL,
  layout_id BIGINT NOT NULL, flags BIGINT NOT NULL, earlier BIGINT NOT NULL, logged_at BIGINT NOT NULL,
  entries {blob});
CREATE INDEX _elek_journal_by_table ON _elek_journal (table_id, logged_at);
-- The state that an undone batch had, and the counts that no merge decides.
CREATE TABLE _elek_undone (
  batch_id BIGINT PRIMARY KEY, state TEXT NOT NULL,
  received BIGINT, loaded BIGINT, updated BIGINT, duplicate BIGINT, stale BIGINT, conflict BIGINT,
  quarantined BIGINT, unverified BIGINT, halted BIGINT, repaired BIGINT, late BIGINT, lost BIGINT, deleted BIGINT);
-- What batches have said of each key of a table with history. A deletion has no content.
CREATE TABLE _elek_sightings (
  table_id BIGINT NOT NULL, row_key {blob} NOT NULL, batch_id BIGINT NOT NULL, line BIGINT NOT NULL,
  arrived BIGINT NOT NULL, layout_id BIGINT NOT NULL, is_deletion BIGINT NOT NULL, content {blob});
CREATE INDEX _elek_sightings_by_key ON _elek_sightings (table_id, row_key);
CREATE INDEX _elek_sightings_by_batch ON _elek_sightings (batch_id);
-- Which secret a protected table has, and which of its columns are hashed (a JSON list).
CREATE TABLE _elek_protections (table_id BIGINT PRIMARY KEY, fingerprint TEXT NOT NULL, hashed TEXT NOT NULL);
-- Digests of erased values. They are by the table's name, and so bind a new table of that name too.
CREATE TABLE _elek_forgotten (
  id {serial}, target TEXT NOT NULL, column_names TEXT NOT NULL, salt TEXT NOT NULL, digest TEXT NOT NULL,
  plain_size BIGINT NOT NULL, is_distinctive BIGINT NOT NULL, row_count BIGINT NOT NULL, who TEXT NOT NULL,
  why TEXT NOT NULL, forgotten_at TEXT NOT NULL, finished_at TEXT);
CREATE TABLE _elek_erasures (
  table_id BIGINT PRIMARY KEY, erasures BIGINT NOT NULL, forgotten_rows BIGINT NOT NULL);
-- The outbox. A failure keeps its cause until a run succeeds. Whoever sends holds a lease.
CREATE TABLE _elek_alerts (
  id {serial}, body TEXT NOT NULL, failure TEXT, raised_at TEXT NOT NULL, sent_at TEXT,
  sender TEXT, leased_until BIGINT);
-- What has been told of an incident's causes (a JSON list, empty once they are gone).
CREATE TABLE _elek_told (incident_id BIGINT PRIMARY KEY, causes TEXT NOT NULL, joined_at BIGINT NOT NULL);
-- Where a table stands in a source that is read by extracts. The owner is the store that made the slot.
CREATE TABLE _elek_positions (
  table_id BIGINT PRIMARY KEY, batches BIGINT NOT NULL, state {blob}, lsn BIGINT NOT NULL,
  slot TEXT NOT NULL, owner TEXT NOT NULL, database_name TEXT NOT NULL, relation TEXT NOT NULL);
-- A stopped extract with the position that follows it, and its rows.
CREATE TABLE _elek_kept (batch_id BIGINT PRIMARY KEY, description {blob}, state {blob}, lsn BIGINT);
CREATE TABLE _elek_kept_parts (batch_id BIGINT NOT NULL, part BIGINT NOT NULL, content {blob}, PRIMARY KEY (batch_id, part));
-- For change events: where in the source's log each key was last changed.
CREATE TABLE _elek_key_positions (
  table_id BIGINT NOT NULL, key_hash BIGINT NOT NULL, place TEXT NOT NULL, PRIMARY KEY (table_id, key_hash));
-- How far each export has come, and what has changed since. A slice of the batch -1 stands for all rows.
CREATE TABLE _elek_exports (
  destination TEXT NOT NULL, target TEXT NOT NULL, version BIGINT NOT NULL, row_count BIGINT NOT NULL,
  file_count BIGINT NOT NULL, exported_at TEXT NOT NULL, obstacle TEXT NOT NULL, needs_a_person BIGINT NOT NULL,
  PRIMARY KEY (destination, target));
CREATE TABLE _elek_slices (target TEXT NOT NULL, version BIGINT NOT NULL, partition_start BIGINT NOT NULL, batch_id BIGINT NOT NULL);
CREATE INDEX _elek_slices_by_version ON _elek_slices (target, version);
ALTER TABLE _elek_versions ADD COLUMN export_version BIGINT;
CREATE TABLE _elek_identity (id TEXT PRIMARY KEY);
CREATE INDEX _elek_batches_by_table ON _elek_batches (table_id, id);
CREATE TABLE _elek_repairs (batch_id BIGINT NOT NULL, column_name TEXT NOT NULL, value_count BIGINT NOT NULL);
CREATE INDEX _elek_repairs_by_batch ON _elek_repairs (batch_id);
-- What a table's batches add up to as far as one of them. Any row may be deleted.
CREATE TABLE _elek_sums (
  table_id BIGINT NOT NULL, through_id BIGINT NOT NULL, batches BIGINT NOT NULL, open_entries BIGINT NOT NULL,
  reasons TEXT NOT NULL, repairs TEXT NOT NULL,
  received BIGINT, loaded BIGINT, updated BIGINT, duplicate BIGINT, stale BIGINT, conflict BIGINT,
  quarantined BIGINT, unverified BIGINT, halted BIGINT, repaired BIGINT, late BIGINT, lost BIGINT, deleted BIGINT,
  PRIMARY KEY (table_id, through_id));
-- What pruned batches add up to. Their reasons and repairs have the batch id -table_id.
CREATE TABLE _elek_totals (
  table_id BIGINT PRIMARY KEY, pruned_at BIGINT NOT NULL, batches BIGINT NOT NULL,
  received BIGINT, loaded BIGINT, updated BIGINT, duplicate BIGINT, stale BIGINT, conflict BIGINT,
  quarantined BIGINT, unverified BIGINT, halted BIGINT, repaired BIGINT, late BIGINT, lost BIGINT, deleted BIGINT)
)sql"};

// They lie beside the users' tables, and are made again if they were dropped with those.
constexpr std::string_view views = R"sql(
CREATE VIEW elek_steps AS
  SELECT b.run_id, b.model, b.published, b.computed, b.scope, s.step, s.verb, s.text, s.why, s.rows_in,
    s.rows_out, s.unmatched, s.multiplied
  FROM _elek_steps s JOIN _elek_builds b ON b.id = s.build_id;
CREATE VIEW elek_offsets AS
  SELECT t.name AS table_name, p.topic, p.number AS partition_number, p.next_offset
  FROM _elek_partitions p JOIN _elek_tables t ON t.id = p.table_id WHERE t.retired = 0;
CREATE VIEW elek_messages AS
  SELECT q.id, r.topic, r.number AS partition_number, {line} AS message_offset, e.sent_text AS sent_at,
    e.message_key, e.headers, e.payload
  FROM _elek_envelopes e JOIN _elek_quarantine q ON q.batch_id = e.batch_id AND q.line = e.line
  JOIN _elek_ranges r ON r.batch_id = e.batch_id;
CREATE VIEW elek_missing AS
  SELECT t.name AS table_name, m.sender, m.first_number, m.last_number, m.lost
  FROM _elek_missing m JOIN _elek_tables t ON t.id = m.table_id WHERE t.retired = 0;
CREATE VIEW elek_decisions AS
  SELECT d.id, t.name AS table_name, b.name AS batch, b.version, b.digest, d.action, d.row_count, d.who,
    d.why, d.decided_at
  FROM _elek_decisions d JOIN _elek_batches b ON b.id = d.batch_id JOIN _elek_tables t ON t.id = b.table_id;
CREATE VIEW elek_incidents AS
  SELECT name AS id, subject AS table_name, cause, title, opened_at, closed_at, root_cause, fix
  FROM _elek_incidents;
CREATE VIEW elek_waivers AS
  SELECT id, subject AS table_name, name, who, why, waived_at FROM _elek_waivers;
CREATE VIEW elek_forgotten AS
  SELECT id, target AS table_name, column_names, row_count, who, why, forgotten_at, finished_at
  FROM _elek_forgotten;
CREATE VIEW elek_alerts AS SELECT id, body, raised_at, sent_at FROM _elek_alerts;
CREATE VIEW elek_runs AS SELECT id, command, started_at, finished_at, outcome, elek_version FROM _elek_runs;
CREATE VIEW elek_batches AS
  SELECT b.id, t.name AS table_name, b.name AS batch, b.version, b.state, b.cause, b.message, b.digest,
    b.run_id, b.recorded_at, received, loaded, updated, duplicate, stale, conflict, quarantined,
    unverified, halted, repaired, late, lost, deleted
  FROM _elek_batches b JOIN _elek_tables t ON t.id = b.table_id WHERE t.retired = 0;
CREATE VIEW elek_quarantine AS
  SELECT q.id, t.name AS table_name, b.name AS batch, {line} AS line, q.fate, q.state, q.reasons, q.raw, q.batch_id,
    q.fixed, q.closed_at
  FROM _elek_quarantine q JOIN _elek_batches b ON b.id = q.batch_id JOIN _elek_tables t ON t.id = b.table_id
  WHERE t.retired = 0;
CREATE VIEW elek_checks AS
  SELECT c.id, c.run_id, r.started_at AS checked_at, c.subject AS table_name, c.name, c.batch, c.outcome, c.value, c.message, c.window_start, c.group_name, c.measured, c.baseline, c.waived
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

// Views that users have made on an older one stay.
void define_view(LedgerPort& transaction, std::string_view name, std::string_view view) {
  std::string sql = replace_all(
      std::string(view), "{line}",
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

void migrate(LedgerPort& transaction) {
  transaction.lock_ledger();
  const auto stored = static_cast<std::size_t>(stored_version(transaction));
  if (stored == migrations.size()) return;
  std::vector<std::string> tables;
  for (std::size_t step = 0; step < migrations.size(); ++step) {
    for (const std::string_view statement : split(migrations[step], ';')) {
      if (step >= stored) transaction.define(statement);
      if (const std::size_t at = statement.find("CREATE TABLE "); at != std::string_view::npos)
        tables.emplace_back(split(statement.substr(at), ' ')[2]);
    }
  }
  transaction.query("SELECT DISTINCT model FROM _elek_builds", {},
                    [&](SqlRow row) { tables.push_back(row[0].text()); });
  for (const std::string& table : tables) transaction.allow_updates(table);
  transaction.execute("UPDATE _elek_ledger SET format = ?", {migrations.size()});
}

}  // namespace

std::int64_t format_version() { return migrations.size(); }

bool exists(LedgerPort& transaction) { return stored_version(transaction) != 0; }

bool knows_streams(LedgerPort& transaction) { return stored_version(transaction) >= 2; }

bool is_current(LedgerPort& transaction) { return stored_version(transaction) == format_version(); }

void prepare(LedgerPort& transaction) {
  const bool is_old = !is_current(transaction);
  if (is_old) migrate(transaction);
  for (const std::string_view view : split(views, ';')) {
    const std::string_view name = split(trim(view), ' ')[2];
    const bool is_outdated = is_old && view.contains("{line}");
    if (transaction.has_table(name) && !is_outdated) continue;
    transaction.lock_ledger();
    if (!transaction.has_table(name) || is_outdated) define_view(transaction, name, view);
  }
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

void append_counts(std::vector<SqlValue>& values, const Counts& counts) {
  counts.for_each_of_a_batch([&](std::string_view, std::int64_t count) { values.emplace_back(count); });
}

}  // namespace elek::ledger
