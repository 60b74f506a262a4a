#include "ledger/schema.h"

#include <fmt/ranges.h>

#include <ranges>

#include "base/json.h"
#include "base/text.h"

namespace elek::ledger {

std::span<const LedgerTable> declared_tables() {
  using enum Owner;
  static const std::vector<LedgerTable> tables{
      // See moving/whereabouts.h for the last four.
      {"_elek_ledger", store,
       "format BIGINT NOT NULL, identity TEXT, moved_to TEXT, moving_from TEXT, move_id TEXT, "
       "former_places TEXT"},
      {"_elek_runs", store,
       "id {serial}, command TEXT NOT NULL, elek_version TEXT NOT NULL, "
       "started_at TEXT NOT NULL, finished_at TEXT, outcome TEXT"},

      // A table that was dropped or renamed is retired, and a new one under its name starts afresh.
      {.name = "_elek_tables",
       .owner = store,
       .columns = "id {serial}, name TEXT NOT NULL, target TEXT NOT NULL, "
                  "retired BIGINT NOT NULL DEFAULT 0, generation BIGINT NOT NULL, wait_reason TEXT, "
                  "skipped_batch BIGINT, secret_fingerprint TEXT, hashed_columns TEXT, erasures BIGINT, "
                  "forgotten_rows BIGINT, history_from BIGINT, offers_from BIGINT, totals TEXT, "
                  "totals_through BIGINT, pruned_totals TEXT, pruned_reasons TEXT, pruned_at BIGINT, "
                  "has_lost_rows BIGINT, origin TEXT, prepared_for TEXT, past_from BIGINT",
       .json = {"pruned_reasons"}},
      {"_elek_columns", table,
       "table_id BIGINT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL, "
       "key_position BIGINT, ignored BIGINT NOT NULL, generation BIGINT, contract_id TEXT, "
       "absences TEXT"},
      {"_elek_layouts", table, "id {serial}, table_id BIGINT NOT NULL, definition TEXT NOT NULL"},

      // Where each source stands. A tap's state, or a cursor's, is the source's own to erase.
      {"_elek_sources", table,
       "id BIGINT PRIMARY KEY, table_id BIGINT NOT NULL, name TEXT NOT NULL, batches BIGINT, "
       "state {blob}, lsn BIGINT, slot TEXT, owner TEXT, database_name TEXT, relation TEXT, "
       "consumer_group TEXT, truncated_at TEXT, profile TEXT, server_start BIGINT, origin TEXT, "
       "added_at TEXT, arrived BIGINT, wait_reason TEXT, reading TEXT"},
      // What has last kept a table or a sender from being loaded. The ledger need not have that table yet.
      {.name = "_elek_failures",
       .owner = store,
       .columns = "table_name TEXT NOT NULL, sender TEXT NOT NULL, is_of_source BIGINT NOT NULL, "
                  "kind BIGINT NOT NULL, message TEXT NOT NULL, hint TEXT NOT NULL, since TEXT NOT NULL",
       .prose = {"message", "hint"},
       .about = "table_name = {name}"},
      // The tables of `databases`, as they were when they were last accepted.
      {"_elek_copies", store, "database_name TEXT NOT NULL, relation TEXT NOT NULL, record TEXT NOT NULL"},
      {"_elek_files", source,
       "id {serial}, source_id BIGINT NOT NULL, name TEXT NOT NULL, stamp TEXT, "
       "settled_id BIGINT, stopped_id BIGINT",
       "UNIQUE (source_id, name)"},
      {"_elek_partitions", source,
       "source_id BIGINT NOT NULL, topic TEXT NOT NULL, number BIGINT NOT NULL, "
       "topic_id TEXT NOT NULL, epoch BIGINT NOT NULL, next_offset BIGINT NOT NULL, "
       "arrived BIGINT, active_at BIGINT NOT NULL, recent TEXT NOT NULL, last_offset BIGINT, "
       "leader_epoch BIGINT, caught_up_at BIGINT",
       "PRIMARY KEY (source_id, topic, number)"},
      {"_elek_key_positions", source,
       "source_id BIGINT NOT NULL, key_hash BIGINT NOT NULL, place TEXT NOT NULL",
       "PRIMARY KEY (source_id, key_hash)"},
      // The numbers that each sender has used, and those among them that have not come.
      {.name = "_elek_senders",
       .owner = table,
       .columns =
           "table_id BIGINT NOT NULL, sender TEXT NOT NULL, lowest BIGINT NOT NULL, highest BIGINT NOT NULL",
       .constraint = "PRIMARY KEY (table_id, sender)",
       .records = {"sender"}},
      {.name = "_elek_missing",
       .owner = table,
       .columns = "table_id BIGINT NOT NULL, sender TEXT NOT NULL, first_number BIGINT NOT NULL, "
                  "last_number BIGINT NOT NULL, due BIGINT NOT NULL, lost BIGINT NOT NULL",
       .constraint = "PRIMARY KEY (table_id, sender, first_number)",
       .indexes = {{"by_due", "table_id, lost, due"}},
       .records = {"sender"}},

      {.name = "_elek_batches",
       .owner = table,
       .columns = "id {serial}, table_id BIGINT NOT NULL, file_id BIGINT NOT NULL, name TEXT NOT NULL, "
                  "version BIGINT NOT NULL, file_date BIGINT, arrival BIGINT NOT NULL, "
                  "covers_until BIGINT NOT NULL, digest TEXT NOT NULL, header {blob}, "
                  "generation BIGINT NOT NULL, marks_in_doubt BIGINT NOT NULL DEFAULT 0, "
                  "set_aside BIGINT NOT NULL DEFAULT 0, halted_at BIGINT, "
                  "failures BIGINT NOT NULL DEFAULT 0, revision BIGINT NOT NULL DEFAULT 0, "
                  "state TEXT NOT NULL, cause TEXT, message TEXT, run_id BIGINT NOT NULL, "
                  "recorded_at TEXT NOT NULL, received BIGINT, loaded BIGINT, updated BIGINT, "
                  "duplicate BIGINT, stale BIGINT, conflict BIGINT, quarantined BIGINT, "
                  "unverified BIGINT, halted BIGINT, repaired BIGINT, late BIGINT, lost BIGINT, "
                  "deleted BIGINT, source_id BIGINT, kind TEXT, epoch BIGINT, in_loading_order BIGINT, "
                  "is_whole BIGINT, lines_repeat BIGINT, reasons TEXT, repairs TEXT, samples TEXT, "
                  "before_undo TEXT, held_extract {blob}, held_state {blob}, held_lsn BIGINT, place_date "
                  "BIGINT, place_name TEXT, byte_count BIGINT, last_line BIGINT, mended_batch BIGINT, "
                  "landmarks TEXT, lacks_null_members BIGINT, has_times BIGINT, held_server_start BIGINT, "
                  "sender TEXT, times {blob}, reloaded_batch BIGINT",
       .constraint = "CHECK (received = loaded + updated + duplicate + stale + conflict + quarantined + "
                     "unverified + halted)",
       .indexes = {{"by_version", "file_id, id"},
                   {"unverified", "table_id, unverified"},
                   {"by_digest", "table_id, digest"},
                   {"by_state", "table_id, state, file_date"},
                   {"by_table", "table_id, id"},
                   {"by_source", "source_id, id"}},
       .prose = {"message"},
       .json = {"reasons"},
       .records = {"header", "samples", "landmarks"}},
      // The offsets of a batch. One that stands for a gap may have several ranges.
      {"_elek_ranges", batch,
       "batch_id BIGINT NOT NULL, topic TEXT NOT NULL, number BIGINT NOT NULL, "
       "topic_id TEXT NOT NULL, first_offset BIGINT NOT NULL, next_offset BIGINT NOT NULL",
       "PRIMARY KEY (batch_id, number)"},
      {.name = "_elek_held_rows",
       .owner = batch,
       .columns = "batch_id BIGINT NOT NULL, part BIGINT NOT NULL, content {blob}",
       .constraint = "PRIMARY KEY (batch_id, part)",
       .records = {"content"}},
      {.name = "_elek_quarantine",
       .owner = batch,
       .columns = "id {serial}, batch_id BIGINT NOT NULL, line BIGINT NOT NULL, fate TEXT NOT NULL, "
                  "state TEXT NOT NULL, reasons TEXT NOT NULL, raw {blob}, fixed {blob}, "
                  "fixed_in BIGINT, closed_at TEXT, kind BIGINT, other_places TEXT, fixed_by TEXT, "
                  "fixed_columns TEXT",
       .indexes = {{"by_batch", "batch_id, line"}},
       .json = {"reasons"},
       .records = {"raw", "fixed"}},
      {.name = "_elek_envelopes",
       .owner = batch,
       .columns = "batch_id BIGINT NOT NULL, line BIGINT NOT NULL, sent_at BIGINT NOT NULL, "
                  "sent_text TEXT NOT NULL, message_key {blob}, headers TEXT, payload {blob}",
       .constraint = "PRIMARY KEY (batch_id, line)",
       .records = {"message_key", "headers", "payload"}},
      // One on a whole table or store has no batch, but a `subject`.
      {.name = "_elek_decisions",
       .owner = batch,
       .columns = "id {serial}, batch_id BIGINT NOT NULL, action TEXT NOT NULL, "
                  "row_count BIGINT NOT NULL, who TEXT NOT NULL, why TEXT NOT NULL, "
                  "decided_at TEXT NOT NULL, subject TEXT",
       .prose = {"why"}},
      // See past/key_log.h.
      {"_elek_writes",
       key,
       "table_id BIGINT NOT NULL, id BIGINT NOT NULL, batch_id BIGINT NOT NULL, "
       "layout_id BIGINT NOT NULL, kind BIGINT NOT NULL, coverage BIGINT NOT NULL, "
       "into_empty_table BIGINT NOT NULL, is_table_wide BIGINT NOT NULL, "
       "first_refolded BIGINT NOT NULL, logged_at BIGINT NOT NULL",
       "PRIMARY KEY (table_id, id)",
       {{"by_batch", "batch_id"}, {"by_reach", "table_id, is_table_wide"}}},
      {.name = "_elek_key_log",
       .owner = key,
       .columns =
           "table_id BIGINT NOT NULL, id BIGINT NOT NULL, run BIGINT NOT NULL, "
           "first_write BIGINT, last_write BIGINT, has_marks BIGINT NOT NULL, "
           "size BIGINT NOT NULL, first_key {blob}, last_key {blob}, key_filter {blob}, entries {blob}",
       .constraint = "PRIMARY KEY (table_id, id)",
       .records = {"first_key", "last_key", "key_filter", "entries"}},
      {"_elek_echoes",
       key,
       "table_id BIGINT NOT NULL, write_id BIGINT NOT NULL, batch_id BIGINT NOT NULL, pages {blob}",
       "",
       {{"by_batch", "table_id, batch_id"}}},

      // Each table, history and model: its fingerprint, and its feed of changes.
      {.name = "_elek_subjects",
       .owner = store,
       .columns = "target TEXT PRIMARY KEY, definition TEXT NOT NULL, version BIGINT NOT NULL, "
                  "all_changed BIGINT NOT NULL, arrived BIGINT, export_version BIGINT, row_count BIGINT, "
                  "row_sum BIGINT, layout_id BIGINT, witness_key {blob}, witness_batch BIGINT, "
                  "last_log_id BIGINT",
       .records = {"witness_key"}},
      {.name = "_elek_changed_windows",
       .owner = store,
       .columns = "target TEXT NOT NULL, window_start BIGINT NOT NULL, version BIGINT NOT NULL",
       .constraint = "PRIMARY KEY (target, window_start)",
       .about = "target = {target}"},
      // A slice without a batch stands for all rows.
      {"_elek_changed_slices",
       store,
       "target TEXT NOT NULL, version BIGINT NOT NULL, partition_start BIGINT NOT NULL, batch_id BIGINT",
       "",
       {{"by_version", "target, version"}}},
      // How far each model, check and export has read that feed.
      {.name = "_elek_readers",
       .owner = store,
       .columns = "reader TEXT PRIMARY KEY, definition TEXT NOT NULL, versions TEXT NOT NULL",
       .about = "lower(substr(reader, 1, length({checks}))) = {checks} OR reader = 'model ' || {target}"},
      {"_elek_exports", store,
       "destination TEXT NOT NULL, target TEXT NOT NULL, version BIGINT NOT NULL, "
       "row_count BIGINT NOT NULL, file_count BIGINT NOT NULL, exported_at TEXT NOT NULL, "
       "obstacle TEXT NOT NULL, needs_a_person BIGINT NOT NULL",
       "PRIMARY KEY (destination, target)"},

      {.name = "_elek_checks",
       .owner = store,
       .columns = "id {serial}, run_id BIGINT NOT NULL, subject TEXT NOT NULL, name TEXT NOT NULL, "
                  "batch TEXT, outcome TEXT NOT NULL, value DOUBLE PRECISION, message TEXT, "
                  "window_start TEXT, group_name TEXT, measured DOUBLE PRECISION, "
                  "baseline DOUBLE PRECISION, waived BIGINT NOT NULL, findings {blob}, "
                  "standing BIGINT NOT NULL, sender TEXT",
       .indexes = {{"by_subject", "subject, standing"}},
       .prose = {"message", "group_name"},
       .about = "subject = {name}"},
      // What a check found in each window.
      {.name = "_elek_verdicts",
       .owner = store,
       .columns = "reader TEXT NOT NULL, window_start BIGINT NOT NULL, basis BIGINT NOT NULL, "
                  "has_rows BIGINT NOT NULL, value DOUBLE PRECISION, message TEXT, group_name TEXT, "
                  "measured DOUBLE PRECISION, baseline DOUBLE PRECISION, findings {blob}",
       .constraint = "PRIMARY KEY (reader, window_start)",
       .prose = {"message", "group_name"},
       .about = "lower(substr(reader, 1, length({checks}))) = {checks}"},
      {.name = "_elek_waivers",
       .owner = store,
       .columns = "id {serial}, subject TEXT NOT NULL, name TEXT NOT NULL, findings {blob}, "
                  "who TEXT NOT NULL, why TEXT NOT NULL, waived_at TEXT NOT NULL",
       .prose = {"why"},
       .about = "subject = {name}"},
      {.name = "_elek_builds",
       .owner = store,
       .columns = "id {serial}, run_id BIGINT NOT NULL, model TEXT NOT NULL, published BIGINT NOT NULL, "
                  "computed TEXT NOT NULL, scope TEXT, obstacle TEXT",
       .indexes = {{"by_model", "model, id"}},
       .prose = {"obstacle"},
       .about = "model = {name}"},
      {.name = "_elek_build_steps",
       .owner = store,
       .columns = "build_id BIGINT NOT NULL, step BIGINT NOT NULL, verb TEXT NOT NULL, text TEXT, "
                  "why TEXT, rows_in BIGINT NOT NULL, rows_out BIGINT NOT NULL, unmatched BIGINT, "
                  "multiplied BIGINT",
       .constraint = "PRIMARY KEY (build_id, step)",
       .about = "build_id IN (SELECT id FROM _elek_builds WHERE model = {name})"},

      {.name = "_elek_incidents",
       .owner = store,
       .columns = "id {serial}, name TEXT NOT NULL, subject TEXT NOT NULL, cause TEXT NOT NULL, "
                  "title TEXT NOT NULL, opened_at TEXT NOT NULL, closed_at TEXT, root_cause TEXT, "
                  "fix TEXT, alerted_causes TEXT, alerted_at BIGINT, sender TEXT",
       .prose = {"title", "root_cause", "fix"},
       .about = "subject = {name}"},
      {.name = "_elek_incident_batches",
       .owner = store,
       .columns = "incident_id BIGINT NOT NULL, batch TEXT NOT NULL",
       .about = "incident_id IN (SELECT id FROM _elek_incidents WHERE subject = {name})"},
      {.name = "_elek_notes",
       .owner = store,
       .columns = "id {serial}, incident_id BIGINT NOT NULL, noted_at TEXT NOT NULL, who TEXT NOT NULL, "
                  "text TEXT NOT NULL",
       .prose = {"text"},
       .about = "incident_id IN (SELECT id FROM _elek_incidents WHERE subject = {name})"},
      // The outbox. A failure keeps its cause until a run succeeds. Whoever sends holds a lease.
      {.name = "_elek_alerts",
       .owner = store,
       .columns = "id {serial}, body TEXT NOT NULL, failure TEXT, raised_at TEXT NOT NULL, sent_at TEXT, "
                  "sender TEXT, leased_until BIGINT",
       .json = {"body"},
       .about = "sent_at IS NOT NULL AND replace(body, '\"table\":' || {json}, '') <> body"},
      // Digests of erased values. They are by the table's name, and so bind a new table of that name too.
      {.name = "_elek_forgotten",
       .owner = store,
       .columns = "id {serial}, target TEXT NOT NULL, column_names TEXT NOT NULL, salt TEXT NOT NULL, "
                  "digest TEXT NOT NULL, plain_size BIGINT NOT NULL, is_distinctive BIGINT NOT NULL, "
                  "row_count BIGINT NOT NULL, who TEXT NOT NULL, why TEXT NOT NULL, "
                  "forgotten_at TEXT NOT NULL, finished_at TEXT, digests TEXT, blanked TEXT",
       .prose = {"why"}},
      {"_elek_written", store, "kind BIGINT NOT NULL, place TEXT NOT NULL, target TEXT NOT NULL"},
  };
  return tables;
}

const LedgerTable& declared(std::string_view name) {
  const auto found = std::ranges::find(declared_tables(), name, &LedgerTable::name);
  invariant(found != declared_tables().end(), "each table of the ledger is declared");
  return *found;
}

std::string LedgerTable::definition() const {
  return fmt::format("CREATE TABLE {} ({}{}{})", name, columns, constraint.empty() ? "" : ", ", constraint);
}

void LedgerTable::create_indexes(LedgerPort& transaction) const {
  for (const auto& [ending, indexed] : indexes)
    transaction.define(fmt::format("CREATE INDEX IF NOT EXISTS {0}_{1} ON {0} ({2})", name, ending, indexed));
}

std::vector<std::pair<std::string_view, std::string_view>> LedgerTable::names_and_types() const {
  std::vector<std::pair<std::string_view, std::string_view>> list;
  for (const std::string_view column : split(columns, ',')) {
    const std::vector<std::string_view> words = split(trim(column), ' ');
    list.emplace_back(words[0], words[1]);
  }
  return list;
}

std::string LedgerTable::clearing_of_records() const {
  return fmt::format("{} = NULL", fmt::join(records, " = NULL, "));
}

void delete_owned(LedgerPort& transaction, Owner owner, const std::string& ids) {
  constexpr std::array columns{"", "table_id", "source_id", "batch_id", "table_id"};
  for (const LedgerTable& table : declared_tables())
    if (table.owner == owner)
      transaction.execute(fmt::format("DELETE FROM {} WHERE {} IN ({})", table.name,
                                      columns[std::to_underlying(owner)], ids));
}

// Backwards, as a table is declared after those that its rows refer to.
void delete_about(LedgerPort& transaction, const std::string& name, const std::string& target) {
  std::string json;
  append_json_string(json, name);
  for (const LedgerTable& table : std::views::reverse(declared_tables()))
    if (!table.about.empty())
      transaction.execute(
          fmt::format("DELETE FROM {} WHERE ", table.name) +
          fmt::format(fmt::runtime(table.about), fmt::arg("name", quote_text(name)),
                      fmt::arg("json", quote_text(json)), fmt::arg("target", quote_text(to_lower(target))),
                      fmt::arg("checks", quote_text("check " + quote_name(to_lower(target)) + ' '))));
}

}  // namespace elek::ledger
