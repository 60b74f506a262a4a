#include "ledger/tables/sources.h"

#include <fmt/format.h>

#include "base/unicode.h"

namespace elek::ledger {
namespace {

constexpr std::string_view select_sources =
    "SELECT id, table_id, name, origin, arrived, wait_reason, reading FROM _elek_sources";

SourceEntry source_in(SqlRow row) {
  return {SourceId{row[0].integer()}, row[2].text(), row[3].text(),
          row[4].maybe_integer(),     row[5].text(), row[6].text()};
}

}  // namespace

std::vector<SourceEntry> sources_of(LedgerPort& transaction, std::int64_t table_id) {
  std::vector<SourceEntry> sources;
  transaction.query(fmt::format("{} WHERE table_id = ? ORDER BY id", select_sources), {table_id},
                    [&](SqlRow row) { sources.push_back(source_in(row)); });
  return sources;
}

std::map<std::int64_t, std::vector<SourceEntry>> all_sources(LedgerPort& transaction) {
  std::map<std::int64_t, std::vector<SourceEntry>> sources;
  transaction.query(fmt::format("{} ORDER BY id", select_sources), {},
                    [&](SqlRow row) { sources[row[1].integer()].push_back(source_in(row)); });
  return sources;
}

SourceId add_source(LedgerPort& transaction, std::int64_t table_id, const std::string& name,
                    const std::string& origin) {
  transaction.lock_ledger();
  const std::int64_t id = transaction.integer("SELECT max(id) FROM _elek_sources") + 1;
  transaction.execute(
      "INSERT INTO _elek_sources (id, table_id, name, origin, added_at) VALUES (?, ?, ?, ?, ?)",
      {id, table_id, name, origin, timestamp_text(now())});
  return SourceId{id};
}

void rename_source(LedgerPort& transaction, const SourceEntry& source, const std::string& name,
                   const std::string& origin) {
  transaction.execute(
      "UPDATE _elek_sources SET name = ?, origin = ?, added_at = coalesce(added_at, ?) WHERE id = ?",
      {name, origin, timestamp_text(now()), source.id});
  if (name != source.name)
    transaction.execute("UPDATE _elek_batches SET sender = nullif(?, '') WHERE source_id = ?",
                        {name, source.id});
}

void note_reading(LedgerPort& transaction, SourceId source, const std::string& reading) {
  transaction.execute("UPDATE _elek_sources SET reading = ? WHERE id = ?", {reading, source});
}

void note_arrival(LedgerPort& transaction, SourceId source, Micros until) {
  transaction.execute(
      "UPDATE _elek_sources SET arrived = ? WHERE id = ? AND (arrived IS NULL OR arrived < ?)",
      {until, source, until});
}

std::string read_wait(LedgerPort& transaction, SourceId source) {
  return transaction.text("SELECT wait_reason FROM _elek_sources WHERE id = ?", {source});
}

void note_wait(LedgerPort& transaction, SourceId source, const std::string& reason) {
  transaction.execute("UPDATE _elek_sources SET wait_reason = ? WHERE id = ?", {reason, source});
}

std::map<std::string, std::string> last_heard(LedgerPort& transaction, std::int64_t table_id) {
  std::map<std::string, std::string> times;
  transaction.query(
      "SELECT s.name, coalesce(b.recorded_at, s.added_at) FROM _elek_sources s LEFT JOIN _elek_batches b ON "
      "b.id = (SELECT max(id) FROM _elek_batches WHERE source_id = s.id) WHERE s.table_id = ?",
      {table_id}, [&](SqlRow row) { times[row[0].text()] = row[1].text(); });
  return times;
}

std::vector<Failure> read_failures(LedgerPort& transaction) {
  std::vector<Failure> failures;
  transaction.query(
      "SELECT table_name, sender, is_of_source, kind, message, hint, since FROM _elek_failures", {},
      [&](SqlRow row) {
        failures.push_back({row[0].text(), row[1].text(), row[2].integer() != 0,
                            Error(static_cast<ErrorKind>(row[3].integer()), row[4].text(), {}, row[5].text()),
                            row[6].text()});
      });
  return failures;
}

void write_failure(LedgerPort& transaction, const Failure& failure) {
  clear_failure(transaction, failure);
  const Error& error = failure.error;
  transaction.execute(
      "INSERT INTO _elek_failures VALUES (?, ?, ?, ?, ?, ?, ?)",
      {failure.table, failure.sender, failure.is_of_source, error.kind(),
       printable(error.place().prefix(error.what())), printable(error.hint()), failure.since});
}

void clear_failure(LedgerPort& transaction, const Failure& failure) {
  transaction.execute("DELETE FROM _elek_failures WHERE table_name = ? AND sender = ? AND is_of_source = ?",
                      {failure.table, failure.sender, failure.is_of_source});
}

}  // namespace elek::ledger
