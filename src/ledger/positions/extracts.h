// The positions of tables that are read by extracts, and the rows of those that are stopped.
#pragma once

#include <unordered_map>

#include "ledger/batches.h"

namespace elek::ledger {

// What an extract moves.
struct SourcePlace {
  std::string state;        // in the feed's own terms, and sealed
  std::int64_t lsn = 0;     // in a slot; 0 keeps all that the slot has
  Micros server_start = 0;  // of the server whose log `lsn` is known to be a place in; 0 if none is noted

  bool operator==(const SourcePlace&) const = default;
};

struct SourcePosition {
  std::int64_t batches = 0;  // that were committed or discarded
  SourcePlace place;
  std::string slot;  // empty if the table has none
  std::string owner;
  std::string database;
  std::string relation;
};

SourcePosition read_position(LedgerPort& transaction, SourceId source_id);
void write_position(LedgerPort& transaction, SourceId source_id, const SourcePosition& position);
// Counts one more batch.
void move_position(LedgerPort& transaction, SourceId source_id, const std::optional<SourcePlace>& place);

// What is usual for the source, in the terms of batch/profile/. Empty until it has given a batch.
std::string read_profile(LedgerPort& transaction, SourceId source_id);
void write_profile(LedgerPort& transaction, SourceId source_id, const std::string& profile);

struct SlotUser {
  std::int64_t table_id;
  SourceId source_id;
  std::string table;
  bool is_retired;
  SourcePosition position;
  std::string sender;
};
std::vector<SlotUser> slot_users(LedgerPort& transaction);

struct HeldExtract {
  std::string description;
  std::optional<SourcePlace> next;
};
void add_held(LedgerPort& transaction, std::int64_t batch_id, const HeldExtract& held);
std::optional<HeldExtract> read_held(LedgerPort& transaction, std::int64_t batch_id);
// Parts count from 0.
void write_held_part(LedgerPort& transaction, std::int64_t batch_id, std::int64_t part,
                     std::string_view content);
std::optional<std::string> read_held_part(LedgerPort& transaction, std::int64_t batch_id, std::int64_t part);
void drop_held(LedgerPort& transaction, std::int64_t batch_id);
// Drops it, and moves the position behind it.
void skip_held(LedgerPort& transaction, const Batch& batch);

}  // namespace elek::ledger
