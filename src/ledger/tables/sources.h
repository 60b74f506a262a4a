// The sources of tables, and what keeps them from being read.
#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

struct SourceEntry {
  SourceId id{};
  std::string name;               // under `sources`; else empty
  std::string origin;             // a hash of where it lies, by which it is known under another name
  std::optional<Micros> arrived;  // up to when it has sent, on the wall clock of the table's window
  std::string wait;               // why the table lacks rows of it, though none of its batches is stopped
  std::string reading;            // the settings that have shaped its rows, as JSON
};

// In the order in which they were added. One that has left the pipeline stays, as its rows do.
std::vector<SourceEntry> sources_of(LedgerPort& transaction, std::int64_t table_id);
// By table.
std::map<std::int64_t, std::vector<SourceEntry>> all_sources(LedgerPort& transaction);
SourceId add_source(LedgerPort& transaction, std::int64_t table_id, const std::string& name,
                    const std::string& origin);
// With its batches.
void rename_source(LedgerPort& transaction, const SourceEntry& source, const std::string& name,
                   const std::string& origin);
void note_reading(LedgerPort& transaction, SourceId source, const std::string& reading);
void note_arrival(LedgerPort& transaction, SourceId source, Micros until);
std::string read_wait(LedgerPort& transaction, SourceId source);
void note_wait(LedgerPort& transaction, SourceId source, const std::string& reason);
// By name: when each of a table's sources has last given a batch, or else was added, as text in UTC.
std::map<std::string, std::string> last_heard(LedgerPort& transaction, std::int64_t table_id);

struct Failure {
  std::string table;  // as the pipeline names it
  std::string sender;
  bool is_of_source;  // else the table does not fit its store
  Error error;
  std::string since;
};

std::vector<Failure> read_failures(LedgerPort& transaction);
// Each takes the place of the one before.
void write_failure(LedgerPort& transaction, const Failure& failure);
void clear_failure(LedgerPort& transaction, const Failure& failure);

}  // namespace elek::ledger
