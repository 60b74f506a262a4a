#pragma once

#include "ledger/batches.h"
#include "load/loaded_table.h"

namespace elek {

// Judges kept rows again: quarantined ones for `replay`, and unverified ones for each run. A row keeps
// its batch and line, and so its first arrival, and its batch's counts move with its fate.
class Rejudge {
 public:
  // `screen` may be empty.
  Rejudge(Store& store, const LoadedTable& table, Screen screen, Session& session, TableReport& result)
      : store_(store),
        table_(table),
        screen_(std::move(screen)),
        session_(session),
        result_(result),
        sifter_(table.settings.input, table.settings.subject.name, session) {}

  // The batches in arrival order, and of each the open entries that meet a condition in SQL.
  void run(std::vector<ledger::Batch> batches, const std::string& condition, bool overwrite);

 private:
  // One transaction. Returns whether it was the batch's last.
  bool slice(std::int64_t batch_id, const std::string& condition, bool overwrite, std::int64_t& after);

  Store& store_;
  const LoadedTable& table_;
  Screen screen_;
  Session& session_;
  TableReport& result_;
  Sifter sifter_;
};

void retry_unverified(Store& store, const LoadedTable& table, const Screen& screen, Session& session,
                      TableReport& result);

// Sets how many rows await the validator, and how many of those are escalated.
void count_unverified(Transaction& transaction, const TableSettings& table, std::int64_t table_id,
                      TableReport& result);

// The table's validator for one command, if it has one.
class ValidatorLink {
 public:
  explicit ValidatorLink(const TableSettings& table);
  Screen screen();
  // Reports its outage, and what waits for it.
  void close(Store& store, const LoadedTable& table, Report& report, TableReport& result) const;

 private:
  std::optional<Validator> validator_;
};

}  // namespace elek
