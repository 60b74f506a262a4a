#pragma once

#include <map>

#include "store/store.h"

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
void add_envelopes(Transaction& transaction, std::int64_t batch_id, std::span<const Envelope> envelopes);
// By offset, without their payloads.
std::map<std::int64_t, Envelope> read_envelopes(Transaction& transaction, std::int64_t batch_id);
// Removes the bytes of those whose entries have lost theirs.
void purge_envelopes(Transaction& transaction, std::int64_t batch_id);

}  // namespace elek::ledger
