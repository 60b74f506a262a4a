// A batch is one version of one file. It is `committed`, or `held` until it is judged again; a held
// one becomes `superseded` when its file changes, and its rows then no longer count.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ledger/files.h"
#include "schema/report.h"
#include "store/store.h"

namespace elek::ledger {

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
};

// Gives the batch its id, file and version. A held batch with the same bytes is taken up again.
void open_batch(Transaction& transaction, const FilePosition& position, std::int64_t run_id, Batch& batch);
// Each of these closes an open batch and moves its file's position.
void commit_batch(Transaction& transaction, const Batch& batch, const Counts& counts,
                  const ReasonTally& reasons, const std::string& stamp);
void hold_batch(Transaction& transaction, const Batch& batch, const Counts& counts, const Hold& hold);
void supersede_held(Transaction& transaction, std::int64_t batch_id);

Batch read_batch(Transaction& transaction, std::int64_t id);
Hold read_hold(Transaction& transaction, std::int64_t batch_id);
std::vector<Batch> stopped_batches(Transaction& transaction, std::int64_t table_id);
// The committed batches with the latest file date, which are all of them if files have no dates.
std::vector<Batch> latest_batches(Transaction& transaction, std::int64_t table_id);
// The name of another file that now has these bytes, and rows.
std::optional<std::string> file_with_digest(Transaction& transaction, const Batch& batch);
// The generation in which the file was first loaded.
std::optional<std::int64_t> first_generation(Transaction& transaction, std::int64_t file_id);

// The fates, reasons and holds of all time.
void read_totals(Transaction& transaction, std::int64_t table_id, TableReport& report);

}  // namespace elek::ledger
