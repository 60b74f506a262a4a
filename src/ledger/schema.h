// Each table of the ledger, declared once. Whatever must reach all of them, such as `forget` or `prune`,
// walks this list.
#pragma once

#include "store/store.h"

namespace elek::ledger {

// What a row belongs to, and goes with. Each but the first has its id in a column: `table_id` for a table or
// the past of its keys, `source_id`, or `batch_id`.
enum class Owner : std::uint8_t { store, table, source, batch, key };

struct LedgerTable {
  std::string_view name;
  Owner owner;
  std::string_view columns;     // as in CREATE TABLE; see LedgerPort::define
  std::string_view constraint;  // of the whole table
  std::vector<std::pair<std::string_view, std::string_view>> indexes;  // the end of a name, and the columns
  // The columns that can hold users' values: messages that may quote one, the same within JSON, and whole
  // records or keys.
  std::vector<std::string_view> prose;
  std::vector<std::string_view> json;
  std::vector<std::string_view> records;
  // In a table of the store's: a condition for the rows about one table or model, which go when that does.
  std::string_view about;

  [[nodiscard]] std::string definition() const;
  // The type is one word, such as TEXT, DOUBLE or {serial}.
  [[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> names_and_types() const;
  void create_indexes(LedgerPort& transaction) const;
  // "a = NULL, b = NULL" for its `records`.
  [[nodiscard]] std::string clearing_of_records() const;
};

std::span<const LedgerTable> declared_tables();
const LedgerTable& declared(std::string_view name);

// Deletes from each table that has this kind of owner. `ids` is a list, or a query.
void delete_owned(LedgerPort& transaction, Owner owner, const std::string& ids);
// The same for what is `about` a table or model, by its name in the pipeline and in the store.
void delete_about(LedgerPort& transaction, const std::string& name, const std::string& target);

}  // namespace elek::ledger
