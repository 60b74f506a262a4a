#include "batch/group/deferred_ledger.h"

#include <ranges>

namespace elek {

void DeferredLedger::keep_texts(LedgerRow& row) {
  for (LedgerCell& cell : row) {
    used_ += sizeof cell + cell.value.bytes().size();
    if (std::holds_alternative<std::string_view>(cell.value.variant()))
      cell.value = texts_.keep(cell.value.bytes());
    if (std::holds_alternative<Blob>(cell.value.variant()))
      cell.value = Blob{texts_.keep(cell.value.bytes())};
  }
}

void DeferredLedger::insert(std::string_view table, LedgerRow row) {
  keep_texts(row);
  tables_[table].rows.push_back(std::move(row));
  if (used_ > memory_) flush();
}

std::int64_t DeferredLedger::insert_numbered(std::string_view table, LedgerRow row) {
  NewRows& held = tables_[table];
  if (held.unused_ids.empty()) {
    flush();
    std::ranges::copy(stored_.reserve_ids(table, ids_at_once_), std::back_inserter(held.unused_ids));
  }
  const std::int64_t id = held.unused_ids.front();
  held.unused_ids.pop_front();
  held.places[id] = held.rows.size();
  row.push_back({"id", id});
  insert(table, std::move(row));
  return id;
}

void DeferredLedger::update_numbered(std::string_view table, std::int64_t id, LedgerRow changes) {
  NewRows& held = tables_[table];
  const auto place = held.places.find(id);
  if (place == held.places.end()) return stored_.update_numbered(table, id, std::move(changes));
  keep_texts(changes);
  LedgerRow& row = held.rows[place->second];
  for (const LedgerCell& change : changes) {
    if (const auto cell = std::ranges::find(row, change.column, &LedgerCell::column); cell != row.end()) {
      *cell = change;
    } else {
      row.push_back(change);
    }
  }
}

void DeferredLedger::write(std::string_view table, std::span<const LedgerRow> alike) {
  constexpr std::size_t worth_inserting_at_once = 4;
  if (alike.size() < worth_inserting_at_once) {
    for (const LedgerRow& row : alike) stored_.insert_row(table, row);
    return;
  }
  std::vector<std::string_view> columns;
  std::ranges::transform(alike[0], std::back_inserter(columns), &LedgerCell::column);
  std::vector<SqlValue> values;
  values.reserve(alike.size() * columns.size());
  for (const LedgerRow& row : alike)
    std::ranges::transform(row, std::back_inserter(values), &LedgerCell::value);
  stored_.insert(table, columns, values);
}

void DeferredLedger::flush() {
  const auto have_the_same_columns = [](const LedgerRow& a, const LedgerRow& b) {
    return std::ranges::equal(a, b, {}, &LedgerCell::column, &LedgerCell::column);
  };
  for (auto& [table, held] : tables_) {
    for (const auto alike : std::views::chunk_by(held.rows, have_the_same_columns)) write(table, alike);
    held.rows.clear();
    held.places.clear();
  }
  texts_.clear();
  used_ = 0;
}

}  // namespace elek
