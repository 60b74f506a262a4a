#include "ledger/upgrade.h"

#include <deque>

#include <ranges>

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "ledger/batches.h"
#include "ledger/format.h"
#include "ledger/json.h"
#include "ledger/publishing/builds.h"
#include "ledger/publishing/changes.h"
#include "ledger/schema.h"
#include "ledger/tables/columns.h"
#include "ledger/totals.h"

namespace elek::ledger {
namespace {

using Json = nlohmann::json;

// Each table had one source, which takes the table's id.
void reshape(Transaction& transaction, const LedgerTable& table) {
  const TableShape shape = transaction.describe(table.name);
  if (shape.columns.empty()) return transaction.define(table.definition());
  std::vector<std::string> changes;
  std::vector<std::string_view> old_names;
  std::vector<std::string_view> names;
  for (const std::string_view column : split(table.columns, ',')) {
    const std::string_view name = split(trim(column), ' ')[0];
    const bool is_renamed = table.owner == Owner::source && name == "source_id";
    if (shape.find(name) == nullptr)
      changes.push_back(is_renamed ? "RENAME table_id TO source_id" : fmt::format("ADD COLUMN {}", column));
    if (shape.find(name) == nullptr && !is_renamed) continue;
    names.push_back(name);
    old_names.push_back(is_renamed ? "table_id" : name);
  }
  if (transaction.dialect().traits.alters_ledger) {
    for (const std::string& change : changes)
      transaction.define(fmt::format("ALTER TABLE {} {}", table.name, change));
  } else if (!changes.empty()) {
    // After a crash, DuckDB's own clients could not replay a change to a table with a {serial}.
    transaction.execute(fmt::format("CREATE TEMP TABLE _elek_old AS SELECT * FROM {}", table.name));
    transaction.execute(fmt::format("DROP TABLE {}", table.name));
    transaction.define(table.definition());
    transaction.execute(fmt::format("INSERT INTO {} ({}) SELECT {} FROM _elek_old", table.name,
                                    fmt::join(names, ", "), fmt::join(old_names, ", ")));
    transaction.execute("DROP TABLE _elek_old");
  }
}

// The tables that go, each with the statement that takes its rows to their new place.
constexpr auto moves = std::to_array<std::pair<const char*, const char*>>({
    {"_elek_versions",
     "INSERT INTO _elek_subjects (target, definition, version, all_changed, arrived) "
     "SELECT target, definition, version, all_changed, arrived FROM _elek_versions"},
    {"_elek_changes", "INSERT INTO _elek_changed_windows SELECT * FROM _elek_changes"},
    {"_elek_slices",
     "INSERT INTO _elek_changed_slices SELECT target, version, partition_start, nullif(batch_id, -1) FROM "
     "_elek_slices"},
    {"_elek_steps", "INSERT INTO _elek_build_steps SELECT * FROM _elek_steps"},
    {"_elek_kept_parts", "INSERT INTO _elek_held_rows SELECT * FROM _elek_kept_parts"},
    {"_elek_kept",
     "UPDATE _elek_batches AS b SET held_extract = k.description, held_state = k.state, held_lsn = k.lsn "
     "FROM _elek_kept k WHERE k.batch_id = b.id"},
    {"_elek_record_kinds",
     "UPDATE _elek_quarantine AS q SET kind = k.kind FROM _elek_record_kinds k WHERE k.batch_id = q.batch_id "
     "AND k.line = q.line"},
    {"_elek_identity", "UPDATE _elek_ledger SET identity = (SELECT max(id) FROM _elek_identity)"},
    {"_elek_groups",
     "UPDATE _elek_sources AS s SET consumer_group = g.name FROM _elek_groups g WHERE g.table_id = s.id"},
    {"_elek_positions",
     "UPDATE _elek_sources AS s SET batches = p.batches, state = p.state, lsn = p.lsn, slot = p.slot, "
     "owner = p.owner, database_name = p.database_name, relation = p.relation FROM _elek_positions p WHERE "
     "p.table_id = s.id"},
    {"_elek_waits",
     "UPDATE _elek_tables AS t SET wait_reason = w.reason FROM _elek_waits w WHERE w.table_id = t.id"},
    {"_elek_protections",
     "UPDATE _elek_tables AS t SET secret_fingerprint = p.fingerprint, hashed_columns = p.hashed "
     "FROM _elek_protections p WHERE p.table_id = t.id"},
    {"_elek_erasures",
     "UPDATE _elek_tables AS t SET erasures = e.erasures, forgotten_rows = e.forgotten_rows FROM "
     "_elek_erasures e WHERE e.table_id = t.id"},
    {"_elek_told",
     "UPDATE _elek_incidents AS i SET alerted_causes = t.causes, alerted_at = t.joined_at FROM _elek_told t "
     "WHERE t.incident_id = i.id"},
});
constexpr std::array converted{"_elek_absences", "_elek_reasons", "_elek_repairs", "_elek_samples",
                               "_elek_sums",     "_elek_totals",  "_elek_undone",  "_elek_scales"};

// The query gives an id first, and `add` puts each of its rows into the JSON of that id.
void fill_json(Transaction& transaction, const char* table, const char* column, const std::string& query,
               const std::function<void(Json&, SqlRow)>& add) {
  std::map<std::int64_t, Json> all;
  transaction.query(query, {}, [&](SqlRow row) { add(all[row[0].integer()], row.subspan(1)); });
  if (all.empty()) return;
  std::deque<std::string> texts;
  std::vector<SqlValue> values;
  for (const auto& [id, json] : all) values.insert(values.end(), {id, texts.emplace_back(json_text(json))});
  transaction.execute("CREATE TEMP TABLE _elek_filled (id BIGINT, content TEXT)");
  transaction.insert("_elek_filled", std::array<std::string_view, 2>{"id", "content"}, values);
  transaction.execute(
      fmt::format("UPDATE {} AS t SET {} = f.content FROM _elek_filled f WHERE f.id = t.id", table, column));
  transaction.execute("DROP TABLE _elek_filled");
}

void convert_batches(Transaction& transaction) {
  // The column file_date told the kind, and held the epoch of a range.
  constexpr Micros first_epoch = latest_moment + 1;
  constexpr Micros loading_order = first_epoch + (Micros{1} << 50);
  transaction.execute(
      fmt::format("UPDATE _elek_batches SET source_id = table_id, lacks_null_members = 1, kind = CASE WHEN "
                  "file_date > {1} THEN "
                  "'extract' WHEN file_id = 0 THEN 'range' ELSE 'file' END, "
                  "epoch = CASE WHEN file_date >= {0} AND file_date < {1} THEN file_date - {0} END, "
                  "in_loading_order = CASE WHEN file_date >= {1} THEN 1 END, "
                  "file_date = CASE WHEN file_date < {0} THEN file_date END",
                  first_epoch, loading_order));
  const auto add_reason = [](Json& list, SqlRow row) {
    list.push_back(
        ReasonCount{{row[0].text(), row[1].text(), row[2].text()}, "", row[3].integer(), row[4].integer()});
  };
  // The reasons of pruned batches had the negative of their table's id.
  constexpr std::string_view reason = "column_name, rule, message, line, row_count FROM _elek_reasons";
  fill_json(transaction, "_elek_batches", "reasons",
            fmt::format("SELECT batch_id, {} WHERE batch_id > 0", reason), add_reason);
  fill_json(transaction, "_elek_tables", "pruned_reasons",
            fmt::format("SELECT -batch_id, {} WHERE batch_id < 0", reason), add_reason);
  fill_json(transaction, "_elek_batches", "samples",
            "SELECT batch_id, line, reasons, raw FROM _elek_samples ORDER BY line",
            [](Json& list, SqlRow row) {
              list.push_back(Hold::Sample{row[0].integer(), row[1].text(), row[2].text()});
            });
}

void convert_from_format_3(Transaction& transaction) {
  transaction.execute(
      "UPDATE _elek_subjects AS s SET export_version = v.export_version FROM _elek_versions v WHERE v.target "
      "= s.target");
  // A position in Debezium's log gains its time, which was no later than now.
  transaction.execute("UPDATE _elek_key_positions SET place = place || ? WHERE place LIKE '% % % -%'",
                      {fmt::format(" {}", now() / 1000)});
  transaction.execute(
      "UPDATE _elek_sources AS s SET truncated_at = p.place FROM _elek_key_positions p WHERE p.source_id = "
      "s.id AND p.key_hash = -1");
  transaction.execute("DELETE FROM _elek_key_positions WHERE key_hash = -1");
  fill_json(transaction, "_elek_batches", "repairs",
            "SELECT batch_id, column_name, sum(value_count) FROM _elek_repairs GROUP BY 1, 2",
            [](Json& map, SqlRow row) { map[row[0].text()] = row[1].integer(); });
  fill_json(transaction, "_elek_batches", "before_undo",
            "SELECT batch_id, state, halted, lost, repaired, (SELECT count(*) FROM _elek_quarantine q WHERE "
            "q.batch_id = u.batch_id "
            "AND fate = 'quarantined' AND q.state <> 'replayed') FROM _elek_undone u",
            [](Json& json, SqlRow row) {
              Counts counts{.repaired = row[3].integer(), .lost = row[2].integer()};
              counts[Fate::halted] = row[1].integer();
              counts[Fate::quarantined] = row[4].integer();
              json = {{"state", row[0].text()}, {"counts", counts}};
            });
  fill_json(transaction, "_elek_tables", "pruned_totals",
            fmt::format("SELECT table_id, column_name, value_count, batches, {} FROM _elek_totals LEFT JOIN "
                        "_elek_repairs ON batch_id = -table_id",
                        count_columns("{}")),
            [](Json& json, SqlRow row) {
              if (json.is_null())
                json = Totals{.committed = row[2].integer(), .counts = read_counts(row.subspan(3))};
              if (!row[0].is_null()) json["repairs"][row[0].text()] = row[1].integer();
            });
  transaction.execute(
      "UPDATE _elek_tables AS t SET pruned_at = p.pruned_at FROM _elek_totals p WHERE p.table_id = t.id");

  std::map<std::pair<std::int64_t, std::string>, Json> absences;
  transaction.query("SELECT table_id, name, first_generation, next_generation FROM _elek_absences ORDER BY 3",
                    {}, [&](SqlRow row) {
                      absences[{row[0].integer(), row[1].text()}].push_back(
                          {row[2].integer(), row[3].maybe_integer().value_or(still_absent)});
                    });
  for (const auto& [column, list] : absences)
    transaction.execute("UPDATE _elek_columns SET absences = ? WHERE table_id = ? AND name = ?",
                        {list.dump(), column.first, column.second});

  // Rows that an undo has brought back may have kept the lines of another batch.
  transaction.execute(
      "UPDATE _elek_batches SET lines_repeat = 1 WHERE table_id IN (SELECT table_id FROM _elek_batches b "
      "JOIN _elek_decisions d ON d.batch_id = b.id WHERE action = 'undo')");
  // Pruning has joined batches without telling the exports, which may so have lost rows or kept erased ones.
  const std::string pruned = "SELECT table_id FROM _elek_totals WHERE batches > 0";
  transaction.execute(fmt::format(
      "UPDATE _elek_batches SET lines_repeat = 1 WHERE kind = 'extract' AND table_id IN ({})", pruned));
  std::vector<std::string> targets;
  transaction.query(
      fmt::format(
          "SELECT target FROM _elek_tables WHERE id IN ({}) AND target IN (SELECT target FROM _elek_exports)",
          pruned),
      {}, [&](SqlRow row) { targets.push_back(row[0].text()); });
  for (const std::string& target : targets) {
    note_changes(transaction, target, {}, SliceSet::everything());
    transaction.execute("UPDATE _elek_forgotten SET finished_at = NULL WHERE target = ?", {target});
  }
}

// The first two formats told what a record is only by elek's own message.
void convert_from_formats_1_and_2(Transaction& transaction) {
  transaction.execute(
      R"(UPDATE _elek_quarantine SET kind = 1 WHERE reasons LIKE '%"column":null,"rule":"totals","message":"this is a row of totals%')");
  transaction.execute(
      R"(UPDATE _elek_quarantine SET kind = 2 WHERE reasons LIKE '%"column":null,"rule":"tombstone","message":"the message has no value%' )"
      R"(OR reasons LIKE '%"column":null,"rule":"tombstone","message":"its batch was sent to quarantine%')");
}

}  // namespace

std::int64_t count_lacking_rows(LedgerPort& transaction, const std::string& target, std::int64_t table_id) {
  TableReport totals;
  read_totals(transaction, table_id, totals);
  return totals.counts[Fate::loaded] - totals.counts.deleted -
         transaction.integer("SELECT sum(row_count) FROM _elek_forgotten WHERE target = ?",
                             {to_lower(target)}) -
         transaction.integer("SELECT count(*) FROM " + transaction.dialect().table(target));
}

void add_repaired_to_undone(LedgerPort& transaction, std::int64_t batch_id, std::int64_t rows) {
  Json before =
      Json::parse(transaction.text("SELECT before_undo FROM _elek_batches WHERE id = ?", {batch_id}));
  before["counts"]["repaired"] = before["counts"]["repaired"].get<std::int64_t>() + rows;
  update_batch(transaction, batch_id, {{"before_undo", before.dump()}});
}

void upgrade(Transaction& transaction, std::int64_t format, const std::function<void()>& define_views) {
  transaction.execute("DROP INDEX IF EXISTS _elek_batches_by_file");
  for (const LedgerTable& table : declared_tables()) {
    reshape(transaction, table);
    transaction.allow_updates(table.name);
    table.create_indexes(transaction);
  }
  transaction.execute("INSERT INTO _elek_sources (id, table_id, name) SELECT id, id, '' FROM _elek_tables");
  for (const auto& [table, statement] : moves)
    if (transaction.has_table(table)) transaction.execute(statement);
  convert_batches(transaction);
  format == 3 ? convert_from_format_3(transaction) : convert_from_formats_1_and_2(transaction);
  transaction.execute(
      fmt::format("UPDATE _elek_columns AS c SET generation = t.generation, absences = '[[' || t.generation "
                  "|| ',{}]]' FROM _elek_tables t "
                  "WHERE t.id = c.table_id AND c.generation IS NULL",
                  still_absent));
  transaction.execute("UPDATE _elek_tables SET past_from = ?", {now()});
  transaction.execute("UPDATE _elek_partitions SET caught_up_at = active_at WHERE caught_up_at IS NULL");

  define_views();
  for (const char* table : std::views::keys(moves))
    transaction.execute(fmt::format("DROP TABLE IF EXISTS {}", table));
  for (const char* table : converted) transaction.execute(fmt::format("DROP TABLE IF EXISTS {}", table));
  for (const char* table : old_past_tables) {
    transaction.allow_updates(table);
    if (transaction.has_table(table))
      transaction.execute(fmt::format(
          "DELETE FROM {} WHERE table_id IN (SELECT id FROM _elek_tables WHERE retired = 1)", table));
  }
  for (const std::string& model : built_models(transaction)) transaction.allow_updates(model);
  transaction.execute("UPDATE _elek_ledger SET format = ?", {format_version()});
}

}  // namespace elek::ledger
