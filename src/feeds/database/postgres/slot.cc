#include "feeds/database/postgres/slot.h"

#include <fmt/format.h>

#include <thread>

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/unicode.h"
#include "feeds/database/pgoutput.h"
#include "ledger/positions/extracts.h"

namespace elek::database {
namespace {

std::string publication_options(const PostgresSession& session) {
  return fmt::format("(publish = 'insert, update, delete, truncate', publish_via_partition_root = true{})",
                     session.version() >= 18 ? ", publish_generated_columns = stored" : "");
}

void drop_slot(PostgresSession& session, const std::string& slot) {
  session.query(fmt::format("SELECT pg_drop_replication_slot({})", quote_text(slot)),
                fmt::format("run: ALTER ROLE {} REPLICATION", session.user()));
}

void warn_of_other_slots(PostgresSession& session, const std::string& slot, Report& report) {
  for (const PostgresSession::Row& row : session.query(
           fmt::format("SELECT slot_name FROM pg_catalog.pg_replication_slots WHERE starts_with(slot_name, "
                       "{}) AND slot_name <> {} AND database = current_database() AND NOT active",
                       quote_text(slot.substr(0, slot.rfind('_') + 1)), quote_text(slot))))
    report.warn(
        fmt::format("the slot {0} is of a store that had this one's name, and keeps the source's log; if "
                    "that store is gone, run: "
                    "SELECT pg_drop_replication_slot('{0}'); DROP PUBLICATION {0}",
                    row[0]));
}

// One that elek's user does not own is left to its owner.
void change_publication(PostgresSession& session, const std::string& statement, Report& report) {
  try {
    session.query(statement);
  } catch (const ServerError& error) {
    if (error.state != "42501") throw;
    report.warn("the publication's owner should now run: " + statement);
  }
}

}  // namespace

std::string SlotState::gap_after(std::int64_t lsn, const std::string& slot) const {
  const char* what = !exists           ? "is gone from the source"
                     : is_lost         ? "has lost its part of the log, as past max_slot_wal_keep_size"
                     : confirmed > lsn ? "has been made anew, or moved on by something else"
                     : end < lsn       ? "is in a source that has gone back in time"
                                       : nullptr;
  return what == nullptr ? ""
                         : fmt::format("the slot {} {}, so the changes after {} cannot be read", slot, what,
                                       lsn_text(lsn));
}

SlotState read_slot(PostgresSession& session, const std::string& slot) {
  const auto rows = session.query(fmt::format(
      "SELECT wal_status = 'lost', confirmed_flush_lsn - '0/0', pg_current_wal_insert_lsn() - restart_lsn, "
      "pg_current_wal_insert_lsn() - '0/0' "
      "FROM pg_catalog.pg_replication_slots WHERE slot_name = {} AND database = current_database()",
      quote_text(slot)));
  if (rows.empty()) return {};
  const auto number = [&](std::size_t column) { return std::stoll('0' + rows[0][column]); };
  if (rows[0][0] != "t" && rows[0][1].empty())
    throw Error(
        ErrorKind::unavailable,
        fmt::format("the slot {} is still being made, which waits for the source's open transactions", slot),
        {}, "run again");
  return {true, rows[0][0] == "t", number(1), number(2), number(3)};
}

std::int64_t end_of_log(PostgresSession& session) {
  const auto flushed = [&] { return session.number("SELECT pg_current_wal_flush_lsn() - '0/0'"); };
  // Such a server reports a commit before its log has it, and catches up within three turns of its writer.
  const std::int64_t wanted = session.number(
      "SELECT pg_current_wal_insert_lsn() - '0/0' WHERE current_setting('synchronous_commit') = 'off'");
  for (const Micros deadline = steady_now() + (7 * second / 10);
       wanted != 0 && flushed() < wanted && steady_now() < deadline;)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return flushed();
}

void require_logical_decoding(PostgresSession& session) {
  if (session.version() < 14)
    throw session.refusal("elek reads the log of PostgreSQL 14 or later", "use a cursor");
  const PostgresSession::Row server =
      session.query("SELECT current_setting('wal_level'), pg_is_in_recovery()")[0];
  if (server[0] != "logical")
    throw session.refusal(fmt::format("the server's wal_level is {}, and its log must be logical", server[0]),
                          "run: ALTER SYSTEM SET wal_level = logical; and restart the server");
  if (server[1] == "t")
    throw Error(ErrorKind::unavailable, "the source is a standby", {}, "name the primary server in the url");
}

void wait_for_prepared_transactions(PostgresSession& session) {
  constexpr int seconds_max = 10;
  const std::string asked_at = session.value("SELECT extract(epoch FROM clock_timestamp())");
  for (;; pause_for(second / 10)) {
    const auto oldest = session.query(fmt::format(
        R"(SELECT gid, database, prepared < clock_timestamp() - interval '{} seconds' FROM pg_catalog.pg_prepared_xacts
           WHERE extract(epoch FROM prepared) <= {} ORDER BY prepared LIMIT 1)",
        seconds_max, asked_at));
    if (oldest.empty()) return;
    if (oldest[0][2] == "t")
      throw Error(ErrorKind::unavailable,
                  fmt::format("no snapshot can begin while the source has the prepared transaction {}",
                              in_quotes(oldest[0][0])),
                  {},
                  fmt::format("run again when it has ended; if it was forgotten, end it in the database {} "
                              "with COMMIT PREPARED or ROLLBACK PREPARED",
                              in_quotes(oldest[0][1])));
  }
}

std::string publication_entry(PostgresSession& session, const std::string& slot, const FoundTable& table) {
  const auto rows = session.query(fmt::format(
      "SELECT r.oid, p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND p.pubviaroot AND "
      "coalesce(to_jsonb(p) ->> 'pubgencols', 's') = 's', "
      "to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL, "
      "EXISTS (SELECT FROM pg_partition_ancestors(r.prrelid) a JOIN pg_catalog.pg_publication_rel o ON "
      "o.prrelid = a.relid AND o.prpubid = p.oid AND o.oid <> r.oid) "
      "FROM pg_catalog.pg_publication p JOIN pg_catalog.pg_publication_rel r ON r.prpubid = p.oid WHERE "
      "p.pubname = {} AND r.prrelid = {}",
      quote_text(slot), table.oid));
  if (rows.empty()) return "";
  if (rows[0][1] != "t")
    throw session.refusal(fmt::format("the publication {} leaves changes out", slot),
                          fmt::format("run: ALTER PUBLICATION {} SET {}; and then elek verify --repair", slot,
                                      publication_options(session)));
  if (rows[0][2] != "t")
    throw session.refusal(
        fmt::format("the publication {} leaves rows or columns out", slot),
        fmt::format("run: ALTER PUBLICATION {0} DROP TABLE {1}; ALTER PUBLICATION {0} ADD TABLE {1}", slot,
                    table.name));
  if (rows[0][3] == "t")
    throw session.refusal(table.name + " is a partition of a table whose log is read too",
                          "read only one of the two from the log");
  return rows[0][0];
}

namespace {

void publish_alone(PostgresSession& session, const std::string& slot, const FoundTable& table,
                   Report& report) {
  if (publication_entry(session, slot, table).empty()) {
    const bool exists =
        !session.value("SELECT 1 FROM pg_catalog.pg_publication WHERE pubname = " + quote_text(slot)).empty();
    const std::string statement = exists ? fmt::format("ALTER PUBLICATION {} ADD TABLE {}", slot, table.name)
                                         : fmt::format("CREATE PUBLICATION {} FOR TABLE {} WITH {}", slot,
                                                       table.name, publication_options(session));
    session.query(statement, "as the table's owner, run: " + statement);
    publication_entry(session, slot, table);
  }
  const SlotState state = read_slot(session, slot);
  if (state.exists && !state.is_lost) return;
  if (state.exists) drop_slot(session, slot);
  session.begin_reading("READ COMMITTED");
  session.query(fmt::format("SELECT pg_create_logical_replication_slot({}, 'pgoutput'{}); COMMIT",
                            quote_text(slot), session.version() >= 17 ? ", failover => true" : ""));
  warn_of_other_slots(session, slot, report);
  report.messages.push_back(fmt::format(
      "The source now keeps its log for the slot {} until elek has read it{}. elek detach ends that.", slot,
      session.value("SHOW max_slot_wal_keep_size") == "-1"
          ? ", with no limit unless you set max_slot_wal_keep_size"
          : ""));
}

}  // namespace

void publish_table(PostgresSession& session, const std::string& slot, const FoundTable& table,
                   Report& report) {
  // Other runs may be at it too. An error ends the session, and the lock with it.
  const std::string lock = fmt::format("({})", static_cast<std::int64_t>(hash_of(slot) >> 1U));
  session.query("SELECT pg_advisory_lock" + lock);
  publish_alone(session, slot, table, report);
  session.query("SELECT pg_advisory_unlock" + lock);
}

std::string new_slot_name(const std::string& owner) {
  return fmt::format("elek_{:08x}_{}", hash_of(owner) >> 32U, random_hex(4));
}

void describe_slot(const Address& address, std::int64_t lsn, DatabaseReport& database, Report& report) {
  PostgresSession session(address, false);
  const SlotState slot = read_slot(session, database.slot);
  if (const std::string gap = lsn != 0 ? slot.gap_after(lsn, database.slot) : ""; !gap.empty())
    return report.warn(gap);
  warn_of_other_slots(session, database.slot, report);
  if (!slot.exists) return;
  database.kept_bytes = slot.kept_bytes;
  if (lsn != 0) database.lag_bytes = slot.end - lsn;
}

void detach_table(const Address& address, LedgerPort& ledger, ledger::SourceId source,
                  const FeedOptions& options, Report& report) {
  const ledger::SourcePosition own = ledger::read_position(ledger, source);
  std::vector<ledger::SlotUser> others = ledger::slot_users(ledger);
  std::erase_if(others, [&](const ledger::SlotUser& user) {
    return user.is_retired || user.source_id == source || user.position.slot != own.slot;
  });
  PostgresSession session(address, false);
  if (others.empty()) {
    if (!options.dry_run && read_slot(session, own.slot).exists) drop_slot(session, own.slot);
    if (!options.dry_run) change_publication(session, "DROP PUBLICATION IF EXISTS " + own.slot, report);
    return report.messages.push_back(fmt::format("The slot and the publication {} {} dropped.", own.slot,
                                                 options.dry_run ? "would be" : "are"));
  }
  report.messages.push_back(fmt::format("The slot {} stays for {}.", own.slot, others[0].table));
  if (options.dry_run) return;
  const bool is_shared = std::ranges::contains(
      others, own.relation, [](const ledger::SlotUser& user) { return user.position.relation; });
  const std::string name = session.value(
      fmt::format("SELECT prrelid::regclass FROM pg_catalog.pg_publication_rel r JOIN "
                  "pg_catalog.pg_publication p ON p.oid = r.prpubid WHERE pubname = {} AND prrelid = {}",
                  quote_text(own.slot), quote_text(own.relation)));
  if (!is_shared && !name.empty())
    change_publication(session, fmt::format("ALTER PUBLICATION {} DROP TABLE {}", own.slot, name), report);
}

}  // namespace elek::database
