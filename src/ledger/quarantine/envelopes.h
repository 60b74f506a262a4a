#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

// What came with a message that is in quarantine.
struct Envelope {
  std::int64_t offset;
  Micros sent_at;
  std::optional<std::string> key;
  std::string headers;                 // JSON; empty after a purge
  std::optional<std::string> payload;  // unless the quarantine has these very bytes
};

// Passes over those that it has already.
void add_envelopes(LedgerPort& transaction, const Batch& batch, std::span<const Envelope> envelopes);
// By offset, without their payloads. Not every kind of batch has any.
std::map<std::int64_t, Envelope> read_envelopes(LedgerPort& transaction, const Batch& batch);
// Removes the bytes of those whose entries have lost theirs.
void purge_envelopes(LedgerPort& transaction, const Batch& batch);

}  // namespace elek::ledger
