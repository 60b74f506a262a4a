#pragma once

#include "ledger/files.h"
#include "schema/report.h"
#include "store/store.h"

namespace elek::ledger {

// A batch is one version of one file, or one range of offsets. It is `committed`, or stopped: `held` with
// none of its rows written, or `halted` after some. A stopped one is judged again by each run, until it is
// `discarded` or its file changes. A held one then becomes `superseded`, and its rows no longer count.
struct Batch {
  std::int64_t id = 0;
  std::int64_t table_id = 0;
  std::int64_t file_id = 0;
  std::string name;
  std::int64_t version = 0;
  std::optional<Micros> file_date;
  // Both on the wall clock of the table's window.
  Micros arrival = 0;
  Micros covers_until = 0;
  std::string digest;
  std::string header;
  std::int64_t generation = 0;
  bool marks_in_doubt = false;  // its 1.234 has two readings
  bool set_aside = false;       // a person doubted all its rows, so no replay takes them unasked

  // What the ledger had when this was read.
  Counts counts;
  std::optional<std::int64_t> halted_at;  // a line
  std::int64_t failures = 0;              // of the validator, on its unverified rows
  std::int64_t revision = 0;              // rises whenever its rows' fates or states change

  // A range of offsets has no file. It is dated after all files, by the epoch of its partition.
  static constexpr Micros date_of_epoch(std::int64_t epoch) { return latest_moment + 1 + epoch; }
  [[nodiscard]] bool of_topic() const { return file_date >= date_of_epoch(0); }
};

// Gives the batch its id, file and version. A stopped batch with the same bytes is taken up again.
void open_batch(Transaction& transaction, const FilePosition& position, std::int64_t run_id, Batch& batch);

// Each of these closes an open batch and moves its file's position.
void commit_batch(Transaction& transaction, const Batch& batch, const Counts& counts,
                  const ReasonTally& reasons, const std::string& stamp);
// It is halted if it has `halted_at`, and else held.
void stop_batch(Transaction& transaction, const Batch& batch, const Counts& counts, const Hold& hold);
void discard_batch(Transaction& transaction, const Batch& batch);
void supersede_stopped(Transaction& transaction, std::int64_t batch_id);

// For a batch whose rows have been judged again.
void write_counts(Transaction& transaction, const Batch& batch, const Counts& counts);
void write_reasons(Transaction& transaction, std::int64_t batch_id, const ReasonTally& reasons);
void record_decision(Transaction& transaction, std::int64_t batch_id, std::string_view action,
                     std::int64_t rows, const std::string& why);

std::vector<Batch> select_batches(Transaction& transaction, std::string_view condition,
                                  std::initializer_list<SqlValue> parameters);
Batch read_batch(Transaction& transaction, std::int64_t id);
Hold read_hold(Transaction& transaction, std::int64_t batch_id);
std::vector<Batch> stopped_batches(Transaction& transaction, std::int64_t table_id);
std::vector<Batch> unverified_batches(Transaction& transaction, std::int64_t table_id);
// The committed batches with the latest file date, which are all of them if files have no dates.
std::vector<Batch> latest_batches(Transaction& transaction, std::int64_t table_id);
// The name of another file that now has these bytes, and rows.
std::optional<std::string> file_with_digest(Transaction& transaction, const Batch& batch);
// The generation in which the file was first loaded.
std::optional<std::int64_t> first_generation(Transaction& transaction, std::int64_t file_id);

// The fates, reasons and holds of all time.
void read_totals(Transaction& transaction, std::int64_t table_id, TableReport& report);

}  // namespace elek::ledger
