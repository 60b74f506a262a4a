#include "ledger/tables/tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "ledger/format.h"
#include "ledger/schema.h"
#include "ledger/tables/adoption.h"
#include "ledger/tables/columns.h"
#include "ledger/tables/sources.h"

namespace elek::ledger {
namespace {

std::int64_t enter(LedgerPort& transaction, const TableRequest& request, Report& report) {
  if (const auto dropped = find_table(transaction, request.target)) {
    report.warn(fmt::format(
        "the table {} is gone from the store, so it is made anew and all its files are loaded again",
        request.target));
    transaction.execute("UPDATE _elek_tables SET retired = 1 WHERE id = ?", {*dropped});
    delete_owned(transaction, Owner::key, std::to_string(*dropped));
    transaction.execute(
        "DELETE FROM _elek_held_rows WHERE batch_id IN (SELECT id FROM _elek_batches WHERE table_id = ?)",
        {*dropped});
    transaction.execute(
        "UPDATE _elek_subjects SET arrived = NULL, row_count = NULL, row_sum = NULL, layout_id = NULL WHERE "
        "target = ?",
        {to_lower(request.target)});
  }
  const std::int64_t id =
      transaction.integer("INSERT INTO _elek_tables (name, target, generation) VALUES (?, ?, 0) RETURNING id",
                          {request.name, to_lower(request.target)});
  add_source(transaction, id, "", "");
  return id;
}

// What the store has of a table, before anything is changed.
struct Found {
  TableShape shape;
  std::optional<std::int64_t> id;  // unless it is new to the ledger
  StoredColumns columns;           // less those that someone has dropped
  bool dropped_some = false;
};

Found find_verified(Transaction& transaction, const TableRequest& request) {
  Found found{transaction.describe(request.target)};
  if (found.shape.columns.empty()) return found;
  if (found.shape.is_unlogged)
    throw Error(
        ErrorKind::usage,
        fmt::format(
            "the table {} is UNLOGGED, so a crash would empty it and leave its rows counted as loaded",
            request.target),
        request.place, "run ALTER TABLE ... SET LOGGED");
  // Without elek's columns, it was dropped and another made under its name.
  if (found.shape.find("_elek_batch") != nullptr && exists(transaction))
    found.id = find_table(transaction, request.target);
  if (!found.id) {
    verify_adoptable(transaction, request, found.shape);
    return found;
  }
  if (found.shape.find("_elek_line") == nullptr)
    throw Error(ErrorKind::usage, fmt::format("the table {} has lost its column _elek_line", request.target),
                request.place, "add it again, as BIGINT");
  found.columns = read_columns(transaction, *found.id);
  found.dropped_some =
      0 != std::erase_if(found.columns, [&](const auto& entry) {
        const auto& [name, column] = entry;
        if (found.shape.find(name) != nullptr) return false;
        if (column.key_position || (request.layout.keyless() && !column.ignored && !column.has_left()))
          throw Error(ErrorKind::usage,
                      fmt::format("the table {} has lost the column {}, by which its rows are known",
                                  request.target, name),
                      request.place, "set \"into\" to a new table, and elek loads all the files again");
        return true;
      });
  for (const RowLayout::Slot& slot : request.layout.slots())
    if (slot.source != RowLayout::made_up && !found.columns.contains(to_lower(slot.column.name)) &&
        found.shape.find(slot.column.name) != nullptr)
      verify_column_adoptable(transaction, request, found.shape, slot.column);
  return found;
}

void add_column(TablePort& transaction, const TableRequest& request, const Column& column, Report& report) {
  transaction.execute(fmt::format("ALTER TABLE {} ADD COLUMN {} {}",
                                  transaction.dialect().table(request.target), quote_name(column.name),
                                  transaction.dialect().column_type(column.type)));
  report.warn(
      fmt::format("added the column {} to {}{}", column.name, request.target,
                  request.is_read_again
                      ? ""
                      : "; it is null in the rows stored so far, unless elek migrate --backfill fills it"));
}

}  // namespace

std::int64_t Table::owner_of_rows(const Batch& batch, Replace replace) const {
  if (batch.file_id == 0) return -batch.id;
  if (replace != Replace::table) return batch.file_id;
  constexpr std::int64_t below_all_batches = -(std::int64_t{1} << 62);
  return batch.source_id == first_source ? 0 : below_all_batches - std::to_underlying(batch.source_id);
}

std::optional<std::int64_t> find_table(LedgerPort& transaction, const std::string& target) {
  const std::int64_t id =
      transaction.integer("SELECT id FROM _elek_tables WHERE target = ? AND retired = 0", {to_lower(target)});
  return id != 0 ? std::optional(id) : std::nullopt;
}

Table read_table(LedgerPort& transaction, std::int64_t id) {
  Table table{id};
  transaction.query(
      "SELECT generation, s.id, history_from, offers_from, past_from FROM _elek_tables t JOIN _elek_sources "
      "s ON "
      "s.table_id = t.id WHERE t.id = ? ORDER BY s.id",
      {id}, [&](SqlRow row) {
        if (table.first_source != SourceId{}) return void(table.is_shared = true);
        table = {id,
                 row[0].integer(),
                 {},
                 0,
                 SourceId{row[1].integer()},
                 row[2].maybe_integer(),
                 row[3].maybe_integer(),
                 SourceId{row[1].integer()},
                 false,
                 row[4].integer()};
      });
  return table;
}

void write_keeping(LedgerPort& transaction, const Table& table) {
  transaction.execute("UPDATE _elek_tables SET history_from = ?, offers_from = ?, past_from = ? WHERE id = ?",
                      {table.history_from, table.offers_from, table.past_from, table.id});
}

std::int64_t verify_current(LedgerPort& transaction, const Table& table) {
  std::optional<std::int64_t> erasures;
  transaction.query(
      "SELECT erasures FROM _elek_tables WHERE id = ? AND retired = 0 AND generation = ? "
      "AND (SELECT moved_to FROM _elek_ledger) IS NULL",
      {table.id, table.generation}, [&](SqlRow row) { erasures = row[0].integer(); });
  if (!erasures) throw Outdated();
  return *erasures;
}

Standing read_standing(LedgerPort& transaction, std::int64_t table_id) {
  Standing standing;
  transaction.query("SELECT wait_reason, has_lost_rows FROM _elek_tables WHERE id = ?", {table_id},
                    [&](SqlRow row) { standing = {row[0].text(), row[1].integer() != 0}; });
  return standing;
}

void note_lost_rows(LedgerPort& transaction, std::int64_t table_id, bool has_lost_rows) {
  transaction.execute("UPDATE _elek_tables SET has_lost_rows = ? WHERE id = ?", {has_lost_rows, table_id});
}

void note_wait(LedgerPort& transaction, std::int64_t table_id, const std::string& reason) {
  transaction.execute("UPDATE _elek_tables SET wait_reason = ? WHERE id = ?", {reason, table_id});
}

std::int64_t skipped_batch(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integer("SELECT skipped_batch FROM _elek_tables WHERE id = ?", {table_id});
}

void note_skipped_batch(LedgerPort& transaction, std::int64_t table_id, std::int64_t batch_id) {
  transaction.execute("UPDATE _elek_tables SET skipped_batch = ? WHERE id = ?", {batch_id, table_id});
}

Batch last_arrived(LedgerPort& transaction, SourceId source) {
  const Batch last = last_committed(transaction, source);
  return last.id != 0 && last.kind == BatchKind::file ? newest_whole(transaction, last, Replace::table)
                                                      : last;
}

Batch last_arrived(LedgerPort& transaction, const Table& table) {
  Batch latest = last_arrived(transaction, table.source_id);
  for (const SourceEntry& source :
       table.is_shared ? sources_of(transaction, table.id) : std::vector<SourceEntry>())
    if (Batch last = last_arrived(transaction, source.id);
        last.id != 0 && (latest.id == 0 || compare_arrival(last, latest) > 0))
      latest = std::move(last);
  return latest;
}

std::optional<Table> view_table(LedgerPort& transaction, const std::string& target, const RowLayout& layout) {
  const std::optional<std::int64_t> id = find_table(transaction, target);
  if (!id) return std::nullopt;
  Table table = read_table(transaction, *id);
  const StoredColumns stored = read_columns(transaction, *id);
  table.columns.resize(layout.slots().size() - (layout.keyless() ? layout.key().size() : 0));
  for (const RowLayout::Slot& slot : layout.slots()) {
    if (slot.source == RowLayout::made_up) continue;
    const auto column = stored.find(to_lower(slot.column.name));
    if (column == stored.end() || column->second.has_left()) return std::nullopt;
    table.columns[slot.source] = {column->second.generation, column->second.absences};
  }
  return table;
}

bool verify_table(Transaction& transaction, const TableRequest& request) {
  const TableShape shape = find_verified(transaction, request).shape;
  return std::ranges::all_of(request.layout.slots(), [&](const RowLayout::Slot& slot) {
    return shape.find(slot.column.name) != nullptr;
  });
}

Table prepare_table(Transaction& transaction, const TableRequest& request, Report& report) {
  const auto [shape, known_id, stored, dropped_some] = find_verified(transaction, request);
  if (shape.columns.empty()) transaction.create_table(request.target, request.layout);
  if (!shape.columns.empty() && !known_id) adopt_table(transaction, request, report);
  Table table = read_table(transaction, known_id ? *known_id : enter(transaction, request, report));
  const std::int64_t next_generation = table.generation + 1;

  StoredColumns columns = wanted_columns(request.layout, request.ids);

  table.columns.resize(columns.size());
  for (const RowLayout::Slot& slot : request.layout.slots()) {
    if (slot.source == RowLayout::made_up) continue;
    const std::string name = to_lower(slot.column.name);
    const StoredColumn before = stored.contains(name) ? stored.at(name) : StoredColumn();
    StoredColumn& column = columns[name];
    column.generation = stored.contains(name) ? before.generation : next_generation;
    column.absences = before.absences;
    if (!stored.contains(name) || before.has_left()) table.generation = next_generation;
    if (column.has_left()) column.absences.back().second = next_generation;
    table.columns[slot.source] = {column.generation, column.absences};
    if (known_id && shape.find(name) == nullptr) add_column(transaction, request, slot.column, report);
  }
  for (const auto& [name, before] : stored) {
    const auto [column, is_absent] = columns.emplace(name, before);
    if (!is_absent || before.has_left()) continue;
    column->second.absences.emplace_back(table.generation = next_generation, still_absent);
    report.warn(fmt::format("the column {} has left the contract; {} keeps it, but new rows leave it null",
                            name, request.target));
  }
  if (columns != stored || dropped_some) write_columns(transaction, table.id, columns);
  transaction.execute("UPDATE _elek_tables SET name = ?, generation = ?, prepared_for = NULL WHERE id = ?",
                      {request.name, table.generation, table.id});
  return table;
}

}  // namespace elek::ledger
