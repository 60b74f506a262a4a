// How a LogFeed takes the snapshot from which it reads the log.
#include <fmt/format.h>

#include "base/hash.h"
#include "feeds/database/postgres/log_feed.h"

namespace elek::database {

void LogFeed::attach(PostgresSession& session) {
  const LogTable table(session, settings_, to.table.input);
  wait_for_prepared_transactions(session);
  const std::string database = settings_.address.host + '/' + settings_.address.database;
  const bool has_moved =
      start.position.database != database && !read_slot(session, start.position.slot).exists;
  {
    // The name is on record before the slot exists, and the table holds the slot back from here on.
    const auto transaction = to.store.write();
    ledger::SourcePosition position = ledger::read_position(*transaction, to.table.entry.source_id);
    if (position.slot.empty() || has_moved) {
      position.slot = new_slot_name(position.owner = options.store);
      position.place = {};
      for (const ledger::SlotUser& user : ledger::slot_users(*transaction))
        if (user.position.database == database && user.position.owner == options.store)
          position.slot = user.position.slot;
    }
    position.database = database;
    position.relation = table.found.oid;
    ledger::write_position(*transaction, to.table.entry.source_id, position);
    transaction->commit();
    position.batches = start.position.batches;
    expected_ = start.position = position;
  }
  publish_table(session, start.position.slot, table.found, to.session.report);
}

std::optional<Extracted> LogFeed::try_snapshot(PostgresSession& session) {
  // A slot of its own gives the transaction the snapshot that ends exactly where that slot starts.
  const std::string marker = "elek_snapshot_" + random_hex(6);
  session.query("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
  const std::string point =
      options.dry_run
          ? session.value("SELECT pg_current_wal_flush_lsn()")
          : session.query(fmt::format("CREATE_REPLICATION_SLOT {} TEMPORARY LOGICAL pgoutput USE_SNAPSHOT",
                                      marker))[0][1];
  lock_table(session, find_table(session, settings_.relation.table));
  const LogTable table(session, settings_, to.table.input);
  std::optional<Extracted> snapshot;
  if (!table.is_outdated) {
    const std::vector<SourceColumn> columns = session.describe(table.select, table.found.grant);
    settings_.require_shape(columns);
    const auto rows = std::make_shared<Extract>(spellings_of(columns));
    session.copy_out(table.select, [&](std::string_view cells) { rows->add(cells); });
    const Micros time = std::max(session.number("SELECT (extract(epoch FROM now()) * 1000000)::bigint"),
                                 state().value("time", Micros{0}));
    const std::int64_t lsn = session.number(fmt::format("SELECT {}::pg_lsn - '0/0'", quote_text(point)));
    const nlohmann::json next{{"source", settings_.identity()},
                              {"generation", to.table.entry.generation},
                              {"oid", table.found.oid},
                              {"entry", publication_entry(session, start.position.slot, table.found)},
                              {"shape", hash_of(table.shape)},
                              {"signature", table.signature},
                              {"columns", rows->columns},
                              {"key", table.key},
                              {"withheld", table.withheld},
                              {"commit", TableChanges::Commit(lsn, 0)},
                              {"time", time}};
    snapshot = {.rows = rows,
                .next = place_of(next, lsn, session.server_start),
                .times = {{0, time}},
                .is_whole = true,
                .sweeps = true,
                .rereads = true};
    if (!snapshot_cause_.value_or("").empty())
      to.session.report.warn(fmt::format("{} takes a new snapshot, as {} {}", to.table.settings.subject.name,
                                         table.found.name, *snapshot_cause_));
    snapshot_cause_.reset();
  }
  session.query("COMMIT");
  if (!options.dry_run) session.query("DROP_REPLICATION_SLOT " + marker);
  return snapshot;
}

Extracted LogFeed::take_snapshot() {
  require_owner();
  changes_.reset();
  for (auto& [slot, stream] : shared_->streams) stream.close();
  PostgresSession session(settings_.address, true);
  if (!options.dry_run) with_session([&](PostgresSession& plain) { attach(plain); });
  for (;;)
    if (std::optional<Extracted> snapshot = try_snapshot(session)) return *std::move(snapshot);
}

}  // namespace elek::database
