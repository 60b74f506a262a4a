// The slot and the publication, which have one name. They are all that elek writes to a source.
#pragma once

#include "feeds/database/postgres/log_table.h"

namespace elek::database {

struct SlotState {
  bool exists = false;
  bool is_lost = false;
  std::int64_t confirmed = 0;
  std::int64_t kept_bytes = 0;
  std::int64_t end = 0;  // of the log

  // Why the changes after this position cannot be read; or else empty.
  [[nodiscard]] std::string gap_after(std::int64_t lsn, const std::string& slot) const;
};

SlotState read_slot(PostgresSession& session, const std::string& slot);
// Up to where the log has all that is committed by now.
std::int64_t end_of_log(PostgresSession& session);
void require_logical_decoding(PostgresSession& session);

// A new slot waits for each prepared transaction, which may never end. Throws if one stays for long.
void wait_for_prepared_transactions(PostgresSession& session);

// Changes whenever the table leaves the publication; empty while it is out. Throws a usage Error if the
// publication would leave changes out.
std::string publication_entry(PostgresSession& session, const std::string& slot, const FoundTable& table);

// The publication comes first, as the slot would pass over changes that are older than it.
void publish_table(PostgresSession& session, const std::string& slot, const FoundTable& table,
                   Report& report);

// A new name, which tells of its owner so that slots can be found whose store is gone.
std::string new_slot_name(const std::string& owner);

void describe_slot(const Address& address, std::int64_t lsn, DatabaseReport& database, Report& report);
void detach_table(const Address& address, LedgerPort& ledger, ledger::SourceId source,
                  const FeedOptions& options, Report& report);

}  // namespace elek::database
