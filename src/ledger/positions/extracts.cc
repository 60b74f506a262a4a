#include "ledger/positions/extracts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

namespace elek::ledger {
namespace {

constexpr std::string_view position_columns =
    "batches, state, lsn, slot, owner, database_name, relation, server_start";

SourcePosition source_position_of(SqlRow row) {
  return {row[0].integer(), {row[1].text(), row[2].integer(), row[7].integer()},
          row[3].text(),    row[4].text(),
          row[5].text(),    row[6].text()};
}

}  // namespace

SourcePosition read_position(LedgerPort& transaction, SourceId source_id) {
  SourcePosition position;
  transaction.query(fmt::format("SELECT {} FROM _elek_sources WHERE id = ?", position_columns), {source_id},
                    [&](SqlRow row) { position = source_position_of(row); });
  return position;
}

void write_position(LedgerPort& transaction, SourceId source_id, const SourcePosition& position) {
  transaction.execute(
      "UPDATE _elek_sources SET batches = ?, state = ?, lsn = ?, slot = ?, owner = ?, database_name = ?, "
      "relation = ?, server_start = ? WHERE id = ?",
      {position.batches, Blob{position.place.state}, position.place.lsn, position.slot, position.owner,
       position.database, position.relation, position.place.server_start, source_id});
}

void move_position(LedgerPort& transaction, SourceId source_id, const std::optional<SourcePlace>& place) {
  SourcePosition position = read_position(transaction, source_id);
  ++position.batches;
  if (place) position.place = *place;
  write_position(transaction, source_id, position);
}

std::string read_profile(LedgerPort& transaction, SourceId source_id) {
  return transaction.text("SELECT profile FROM _elek_sources WHERE id = ?", {source_id});
}

void write_profile(LedgerPort& transaction, SourceId source_id, const std::string& profile) {
  transaction.execute("UPDATE _elek_sources SET profile = ? WHERE id = ?", {profile, source_id});
}

std::vector<SlotUser> slot_users(LedgerPort& transaction) {
  std::vector<SlotUser> users;
  transaction.query(
      fmt::format("SELECT t.id, s.id, t.name, t.retired, s.name, {} FROM _elek_sources s JOIN "
                  "_elek_tables t ON t.id = s.table_id WHERE slot <> '' ORDER BY t.id",
                  position_columns),
      {}, [&](SqlRow row) {
        users.push_back({row[0].integer(), SourceId{row[1].integer()}, row[2].text(), row[3].integer() != 0,
                         source_position_of(row.subspan(5)), row[4].text()});
      });
  return users;
}

void add_held(LedgerPort& transaction, std::int64_t batch_id, const HeldExtract& held) {
  update_batch(transaction, batch_id,
               {{"held_extract", Blob{held.description}},
                {"held_state", held.next ? Blob{held.next->state} : SqlValue()},
                {"held_lsn", held.next ? held.next->lsn : SqlValue()},
                {"held_server_start", held.next ? held.next->server_start : SqlValue()}});
}

std::optional<HeldExtract> read_held(LedgerPort& transaction, std::int64_t batch_id) {
  std::optional<HeldExtract> held;
  transaction.query(
      "SELECT held_extract, held_state, held_lsn, held_server_start FROM _elek_batches WHERE id = ? AND "
      "held_extract IS NOT NULL",
      {batch_id}, [&](SqlRow row) {
        held = {row[0].text()};
        if (!row[2].is_null()) held->next = {row[1].text(), row[2].integer(), row[3].integer()};
      });
  return held;
}

void write_held_part(LedgerPort& transaction, std::int64_t batch_id, std::int64_t part,
                     std::string_view content) {
  transaction.execute("DELETE FROM _elek_held_rows WHERE batch_id = ? AND part = ?", {batch_id, part});
  transaction.insert("_elek_held_rows", std::array<std::string_view, 3>{"batch_id", "part", "content"},
                     std::array<SqlValue, 3>{batch_id, part, Blob{content}});
}

std::optional<std::string> read_held_part(LedgerPort& transaction, std::int64_t batch_id, std::int64_t part) {
  std::optional<std::string> content;
  transaction.query("SELECT content FROM _elek_held_rows WHERE batch_id = ? AND part = ?", {batch_id, part},
                    [&](SqlRow row) { content = row[0].text(); });
  return content;
}

void drop_held(LedgerPort& transaction, std::int64_t batch_id) {
  update_batch(transaction, batch_id, {{"held_extract", {}}, {"held_state", {}}, {"held_lsn", {}}});
  transaction.execute("DELETE FROM _elek_held_rows WHERE batch_id = ?", {batch_id});
}

void skip_held(LedgerPort& transaction, const Batch& batch) {
  if (const std::optional<HeldExtract> held = read_held(transaction, batch.id))
    move_position(transaction, batch.source_id, held->next);
  drop_held(transaction, batch.id);
}

}  // namespace elek::ledger
