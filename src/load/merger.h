#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ledger/batches.h"
#include "ledger/quarantine.h"
#include "ledger/tables.h"
#include "load/absentees.h"
#include "load/claims.h"
#include "load/graves.h"
#include "load/intake.h"
#include "load/loaded_table.h"
#include "load/session.h"
#include "load/stored_rules.h"
#include "load/vacancy.h"
#include "merge/row_comparer.h"
#include "pipeline/pipeline.h"

namespace elek {

std::strong_ordering compare_arrival(const ledger::Batch& a, const ledger::Batch& b);

// Which of the spooled rows to merge, and how.
struct MergeScope {
  static constexpr std::int64_t no_end = std::numeric_limits<std::int64_t>::max();
  std::int64_t first_line = 0;      // those before it have their fates already
  std::int64_t last_line = no_end;  // those after it are halted
  bool is_whole_file = true;        // so that what it lacks is absent
  bool overwrite = false;           // conflicts win
  bool some_come_later = false;     // from quarantine, and must then see which keys the batch has claimed
  std::function<Micros(std::int64_t line)> arrival_of;        // if its rows have not all come at once
  std::function<void(std::int64_t line, Fate fate)> on_kept;  // hears of each row that goes to quarantine
};

struct Merged {
  Counts counts;  // all but `received`
  ReasonTally reasons;
  std::int64_t replaceable = 0;  // stored rows that the batch could have deleted
  std::int64_t outranked = 0;    // stale by their arrival, with no version to decide
  std::optional<std::string> newer_snapshot;
  std::optional<std::int64_t> first_rejected;  // a line
  WindowSet touched;                           // all, if the table has no windows and any row changed
};

// Brings one batch's spooled rows into its table. It asks `classify` for each fate, and carries it out.
class Merger {
 public:
  Merger(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch, Intake& intake,
         ledger::QuarantineWriter& quarantine, Session& session, MergeScope scope = {});

  // `expected` is the number of spooled rows, for the progress bar.
  Merged run(std::int64_t expected);

 private:
  // What is known of the batch that a stored row came from.
  struct Origin {
    std::strong_ordering arrival;  // of this batch against that one
    std::int64_t generation;
    bool replaceable;
    std::int64_t file_id;
  };

  void find_absentees();
  // Calls `visit` with the spooled rows in key order, a block at a time.
  void read_blocks(const std::function<void(std::span<const Record>)>& visit);
  void merge_block(std::span<const Record> block);
  void merge_contested();
  // Merges `records_`. The first of them may follow other lines with its key.
  void merge_records(bool starts_a_key);
  // Returns whether the record takes the stored row's place.
  bool settle(const Record& record, const StoredRow* stored, bool first_of_key);
  bool settle_removal(const Record& record, const StoredRow* stored);
  // Counts a row as stale if a later tombstone has deleted its key.
  bool is_buried(const Record& record);
  // Counts a late row, or rejects it.
  bool refused_as_late(const Record& record, const StoredRow* stored, Fate fate);
  void note_claim(const Record& record, const StoredRow& stored, bool takes_over);
  void reject(const Record& record, Fate fate, const std::vector<Reason>& reasons);
  // Reads at once those of all the stored rows at hand.
  void read_origins();
  const Origin& add_origin(std::int64_t batch_id, const ledger::Batch& other);
  const Origin& origin_of(std::int64_t batch_id);
  // Of the record against a row of any batch.
  std::strong_ordering arrival_against(const Record& record, std::int64_t batch_id, std::int64_t line);
  void touch(std::string_view row);
  [[nodiscard]] bool in_scope(const Record& record) const;
  [[nodiscard]] std::int64_t first_free_rank(std::int64_t file_id, std::int64_t hash) const;
  void remove(std::span<const std::string_view> keys);

  Transaction& transaction_;
  const LoadedTable& table_;
  const ledger::Batch& batch_;
  Intake& intake_;
  ledger::QuarantineWriter& quarantine_;
  Session& session_;
  MergeScope scope_;
  const MergePolicy& policy_;
  const std::optional<Window>& window_;
  std::size_t window_slot_ = 0;
  Micros closed_before_ = 0;
  std::array<Micros, 509> touched_lately_;  // spares most rows a search of the set
  RowComparer comparer_;
  std::unique_ptr<TableRows> rows_;
  Vacancy vacancy_{*rows_};
  StoredRules rules_;
  std::optional<Spool> contested_;  // by line
  std::optional<Absentees> absentees_;
  std::optional<Claims> claims_;
  Graves graves_{transaction_, batch_};
  std::unordered_map<std::int64_t, Origin> origins_;
  Merged merged_;

  // Of the block at hand, and kept only for their memory.
  std::vector<Record> records_;
  std::vector<std::string_view> keys_;
  std::vector<std::optional<StoredRow>> stored_;
  std::vector<StoredRow> appended_;
  std::vector<StoredRow> replaced_;
  std::vector<std::string_view> removed_;
  Arena stored_bytes_;
  std::string spare_;
  std::string last_key_;  // of the row before
  bool last_key_contested_ = false;
};

}  // namespace elek
