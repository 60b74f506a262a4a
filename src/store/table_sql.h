// The statements on a loaded table that stores share.
#pragma once

#include "base/buffer.h"
#include "store/store.h"

namespace elek {

using Slots = std::span<const RowLayout::Slot>;

// `"a", "b"`, each after the qualifier.
std::string names_of(Slots slots, std::string_view qualifier = {});
// The columns of a loaded table, in the contract's order and with elek's own. `key_text` follows the type of
// each text in the key.
std::string table_definition(const RowLayout& layout, const Dialect& dialect, std::string_view key_text = {});

// These work on rows that lie in a relation `s`, under the names of their columns.
std::string same_key(Slots key);
std::string update_from(const std::string& table, const RowLayout& layout, std::string_view relation);
std::string delete_using(const std::string& table, const RowLayout& layout, std::string_view relation);

// Packs cells that are in the order of the slots.
void pack_row(Buffer& packed, SqlRow row, Slots slots);
// The same for one more cell.
void pack_cell(Buffer& packed, const SqlValue& cell, const RowLayout::Slot& slot);
// Visits each row, and its key. `rows` is a table, and may go on with a condition.
void scan_rows(Statements& transaction, const std::string& rows, const RowLayout& layout,
               const std::function<void(const StoredRow&, std::string_view)>& visit);
void scan_keys(Statements& transaction, const std::string& rows, const RowLayout& layout,
               const std::function<void(std::string_view)>& visit);
// `"a" = 1 AND "b" = 2`
std::string key_condition(const Dialect& dialect, const RowLayout& layout, std::string_view key);

// Whether a statement has this name in it.
bool mentions(std::string_view sql, std::string_view name);
// Those of the table's columns that are neither in the layout nor elek's batch and line.
std::vector<std::string> columns_beyond(const TableShape& shape, const RowLayout& layout);
// The least stored key from this one on. The store must order keys as their bytes are ordered.
std::string next_stored_key(Transaction& transaction, const std::string& table, const RowLayout& layout,
                            std::string_view key);

}  // namespace elek
