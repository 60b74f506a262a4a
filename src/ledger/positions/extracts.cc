#include "ledger/positions/extracts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

namespace elek::ledger {
namespace {

constexpr std::string_view position_columns = "batches, state, lsn, slot, owner, database_name, relation";

SourcePosition source_position_of(SqlRow row) {
  return {row[0].integer(), {row[1].text(), row[2].integer()}, row[3].text(), row[4].text(), row[5].text(),
          row[6].text()};
}

}  // namespace

SourcePosition read_position(LedgerPort& transaction, std::int64_t table_id) {
  SourcePosition position;
  transaction.query(fmt::format("SELECT {} FROM _elek_positions WHERE table_id = ?", position_columns),
                    {table_id}, [&](SqlRow row) { position = source_position_of(row); });
  return position;
}

void write_position(LedgerPort& transaction, std::int64_t table_id, const SourcePosition& position) {
  const bool exists =
      transaction.integer("SELECT 1 FROM _elek_positions WHERE table_id = ?", {table_id}) != 0;
  transaction.execute(exists ? "UPDATE _elek_positions SET batches = ?, state = ?, lsn = ?, slot = ?, owner "
                               "= ?, database_name = ?, relation = ? WHERE table_id = ?"
                             : fmt::format("INSERT INTO _elek_positions ({}, table_id) VALUES ({})",
                                           position_columns, placeholders(8)),
                      {position.batches, Blob{position.place.state}, position.place.lsn, position.slot,
                       position.owner, position.database, position.relation, table_id});
}

void move_position(LedgerPort& transaction, std::int64_t table_id, const std::optional<SourcePlace>& place) {
  SourcePosition position = read_position(transaction, table_id);
  ++position.batches;
  if (place) position.place = *place;
  write_position(transaction, table_id, position);
}

std::vector<SlotUser> slot_users(LedgerPort& transaction) {
  std::vector<SlotUser> users;
  transaction.query(fmt::format("SELECT t.id, t.name, t.retired, {} FROM _elek_positions p JOIN _elek_tables "
                                "t ON t.id = p.table_id WHERE slot <> '' ORDER BY t.id",
                                position_columns),
                    {}, [&](SqlRow row) {
                      users.push_back({row[0].integer(), row[1].text(), row[2].integer() != 0,
                                       source_position_of(row.subspan(3))});
                    });
  return users;
}

void add_kept(LedgerPort& transaction, std::int64_t batch_id, const Kept& kept) {
  transaction.execute("INSERT INTO _elek_kept VALUES (?, ?, ?, ?)",
                      {batch_id, Blob{kept.description}, kept.next ? Blob{kept.next->state} : SqlValue(),
                       kept.next ? kept.next->lsn : SqlValue()});
}

std::optional<Kept> read_kept(LedgerPort& transaction, std::int64_t batch_id) {
  std::optional<Kept> kept;
  transaction.query("SELECT description, state, lsn FROM _elek_kept WHERE batch_id = ?", {batch_id},
                    [&](SqlRow row) {
                      kept = {row[0].text()};
                      if (!row[2].is_null()) kept->next = {row[1].text(), row[2].integer()};
                    });
  return kept;
}

void write_kept_part(LedgerPort& transaction, std::int64_t batch_id, std::int64_t part,
                     std::string_view content) {
  transaction.execute("DELETE FROM _elek_kept_parts WHERE batch_id = ? AND part = ?", {batch_id, part});
  transaction.insert("_elek_kept_parts", std::array<std::string_view, 3>{"batch_id", "part", "content"},
                     std::array<SqlValue, 3>{batch_id, part, Blob{content}});
}

std::optional<std::string> read_kept_part(LedgerPort& transaction, std::int64_t batch_id, std::int64_t part) {
  std::optional<std::string> content;
  transaction.query("SELECT content FROM _elek_kept_parts WHERE batch_id = ? AND part = ?", {batch_id, part},
                    [&](SqlRow row) { content = row[0].text(); });
  return content;
}

void drop_kept(LedgerPort& transaction, std::int64_t batch_id) {
  transaction.execute("DELETE FROM _elek_kept WHERE batch_id = ?", {batch_id});
  transaction.execute("DELETE FROM _elek_kept_parts WHERE batch_id = ?", {batch_id});
}

void skip_kept(LedgerPort& transaction, const Batch& batch) {
  if (const std::optional<Kept> kept = read_kept(transaction, batch.id))
    move_position(transaction, batch.table_id, kept->next);
  drop_kept(transaction, batch.id);
}

KeyPositions read_key_positions(LedgerPort& transaction, std::int64_t table_id,
                                std::span<const std::int64_t> hashes) {
  KeyPositions found;
  for (const auto some : std::views::chunk(hashes, 5000))
    transaction.query(
        fmt::format(
            "SELECT key_hash, place FROM _elek_key_positions WHERE table_id = {} AND key_hash IN ({})",
            table_id, fmt::join(some, ",")),
        {}, [&](SqlRow row) { found[row[0].integer()] = row[1].text(); });
  return found;
}

void write_key_positions(LedgerPort& transaction, std::int64_t table_id, const KeyPositions& positions) {
  for (const auto some : std::views::chunk(positions, 5000)) {
    std::vector<std::int64_t> hashes;
    std::vector<SqlValue> values;
    for (const auto& [hash, place] : some)
      values.insert(values.end(), {table_id, hashes.emplace_back(hash), place});
    transaction.execute(
        fmt::format("DELETE FROM _elek_key_positions WHERE table_id = {} AND key_hash IN ({})", table_id,
                    fmt::join(hashes, ",")));
    transaction.insert("_elek_key_positions",
                       std::array<std::string_view, 3>{"table_id", "key_hash", "place"}, values);
  }
}

}  // namespace elek::ledger
