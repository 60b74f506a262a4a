// The ledger is elek's own tables in the store. They start with _elek_ and may change between
// formats; the views that start with elek_ are for users and keep their columns.
#pragma once

#include <cstdint>

#include "store/store.h"

namespace elek::ledger {

std::int64_t format_version();

// Whether the store has a ledger. Throws if a later elek wrote it.
bool exists(Transaction& transaction);
// A command that only reads leaves an older ledger as it is, and so must ask.
bool knows_streams(Transaction& transaction);
// Creates the ledger, or brings an older one up to date.
void prepare(Transaction& transaction);

// The columns of Counts: "received, loaded, ...", each wrapped by a pattern such as "sum({})".
std::string count_columns(std::string_view pattern);

}  // namespace elek::ledger
