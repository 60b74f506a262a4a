// The ledger is elek's own tables in the store. They start with _elek_ and may change between
// formats; the views that start with elek_ are for users and keep their columns.
#pragma once

#include <cstdint>

#include "results/fates.h"
#include "store/store.h"

namespace elek::ledger {

std::int64_t format_version();

// Whether the store has a ledger. Throws if a later elek wrote it.
bool exists(LedgerPort& transaction);
// Whether it has one of today's format.
bool is_current(LedgerPort& transaction);
// Creates the ledger, or brings an older one up to date. It throws if the store has moved, as
// `open_upgraded` does.
void prepare(Transaction& transaction, const StoreSettings& settings = {});
// For a copy of another ledger: the tables without any row, and the views. And the other way.
void create_empty(LedgerPort& transaction);
void remove(LedgerPort& transaction);
// Opens a store whose ledger, if it has one, is of today's format. To read an older one, its upgrade is
// rehearsed.
std::unique_ptr<Store> open_upgraded(const StoreSettings& settings, StoreAccess access,
                                     const Resources& resources);

// The columns of Counts: "received, loaded, ...", each wrapped by a pattern such as "sum({})".
std::string count_columns(std::string_view pattern);

// From cells in that order.
Counts read_counts(SqlRow row);

}  // namespace elek::ledger
