// For a source that may send a key's changes out of order: where in its log each key was last changed. Only a
// hash of the key is kept, as the position outlasts the key's deletion.
#pragma once

#include <unordered_map>

#include "ledger/batches.h"

namespace elek::ledger {

std::int64_t key_hash(std::string_view key);

using KeyPositions = std::unordered_map<std::int64_t, std::string>;
KeyPositions read_key_positions(LedgerPort& transaction, SourceId source_id,
                                std::span<const std::int64_t> hashes);
void write_key_positions(LedgerPort& transaction, SourceId source_id, const KeyPositions& positions);
void erase_key_positions(LedgerPort& transaction, SourceId source_id, std::span<const std::int64_t> hashes);
bool has_key_positions(LedgerPort& transaction, SourceId source_id);

// The positions of the last changes that removed all keys of a source's table, one in each line.
std::string read_truncation(LedgerPort& transaction, SourceId source_id);
void write_truncation(LedgerPort& transaction, SourceId source_id, const std::string& position);

}  // namespace elek::ledger
