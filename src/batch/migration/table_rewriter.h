#pragma once

#include "batch/merging/row_keeper.h"
#include "batch/migration/row_migrator.h"
#include "ledger/past/past_writer.h"
#include "ledger/positions/keys.h"
#include "merge/content_hash.h"

namespace elek {

// Takes all rows out of a table, converts them, and puts them back in the order of their new keys.
class TableRewriter {
 public:
  TableRewriter(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                Session& session);

  // While the table and the ledger still have the old names.
  void take_out(bool converts_pasts);
  void put_back();
  // Returns how many rows did not convert or collide. Unless they may go to quarantine, it throws.
  std::int64_t settle_failures(bool may_quarantine);
  // After that, if `take_out` has converted them.
  void put_back_pasts();

  std::int64_t rows = 0;
  std::vector<std::pair<std::string, std::string>> samples;

 private:
  using Rows = KeyGroups<RowPlace>;

  void convert_block(std::span<const Rows::Group> groups);
  // The made-up key of a row, less its rank.
  std::string made_up_key(const StoredRow& old, std::string_view content);
  void convert_pasts();
  void convert_past(const Past& past);
  void move_positions(const std::map<std::int64_t, std::int64_t>& hashes);
  [[nodiscard]] Replace replace_of(const ledger::Batch& batch) const;
  // Where a row goes in the quarantine.
  RowPlace place_for(const StoredRow& row);
  void fail(const StoredRow& row, const std::vector<Reason>& reasons,
            const std::function<std::string(bool)>& json, bool is_past = false);

  Transaction& transaction_;
  const TableSettings& table_;
  const MigrationPlan& plan_;
  Session& session_;
  ledger::BatchCache batches_{transaction_};
  ledger::Table entry_ = ledger::read_table(transaction_, plan_.table_id);
  RowMigrator migrator_{table_, plan_, transaction_.describe(table_.subject.target), batches_};
  const RowLayout& to_ = migrator_.to;
  Rows converted_{session_.resources.sixteenths(3)};
  ledger::PastWriter pasts_{session_.resources};
  std::vector<ledger::SourceId> with_positions_;
  struct MovedKey {
    ledger::SourceId source;
    std::int64_t hash;
  };
  KeyGroups<MovedKey> positions_{session_.resources.sixteenths(1)};  // with the new hash of the key
  std::map<std::int64_t, std::int64_t> newest_;                      // batches, by file
  std::map<std::int64_t, std::int64_t> last_lines_;                  // that were given out, by batch
  std::map<std::int64_t, ContentHash> hashes_;                       // by file
  RowKeeper keeper_{table_.input.protection, session_.resources};
  Listing failures_{"unconverted", {"table", "batch", "line", "why", "row"}};
  std::int64_t failed_ = 0;
  std::int64_t failed_versions_ = 0;
  bool has_failure_without_batch_ = false;
};

// A table with any other cannot be rewritten.
void require_only_own_columns(const TableSettings& table, const TableShape& shape, const RowLayout& stored);

}  // namespace elek
