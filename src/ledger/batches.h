#pragma once

#include <map>
#include <set>

#include "merge/origin.h"
#include "results/report.h"
#include "spec/settings.h"
#include "store/store.h"
#include "types/spelling/habits.h"

namespace elek::ledger {

enum class SourceId : std::int64_t {};

// A batch is one version of one file, one range of offsets, or one extract. It is `committed`, or stopped:
// `held` with none of its rows written, or `halted` after some. A stopped one is judged again by each run,
// until it is `discarded` or its file changes. A held one then becomes `superseded`, and its rows no longer
// count. One that was written may be `undone`, or `superseded` by a reload.
struct Batch {
  std::int64_t id = 0;
  std::int64_t table_id = 0;
  std::int64_t file_id = 0;  // 0 for the other kinds
  std::string name;
  std::int64_t version = 0;
  std::optional<Micros> file_date;
  // Both on the wall clock of the table's window.
  Micros arrival = 0;
  Micros covers_until = 0;
  std::string digest;
  std::string header;
  std::int64_t generation = 0;
  Doubts doubts;
  bool set_aside = false;  // a person doubted all its rows, so no replay takes them unasked

  // What the ledger had when this was read.
  Counts counts;
  std::optional<std::int64_t> halted_at;  // a line
  std::int64_t failures = 0;              // of the validator, on its unverified rows
  std::int64_t revision = 0;              // rises whenever its rows' fates or states change

  BatchKind kind = BatchKind::file;
  std::int64_t epoch =
      0;  // of a range: it rises when the positions in its log start again. Of a file: see `Extras`.
  bool in_loading_order =
      false;                  // its feed has ordered the rows, so the batch that is loaded later is the later
  bool is_whole = false;      // an extract of all that the source has
  bool lines_repeat = false;  // several stored rows may have one of its lines
  SourceId source_id{};
  std::string state;
  std::int64_t run_id = 0;  // that last judged it

  // What few batches have, and no view shows.
  struct Extras {
    // A file counts as if it had this date and name, if it was moved or its name misleads. Then `epoch` ranks
    // it among those of one date.
    std::optional<Micros> place_date;
    std::string place_name;
    std::int64_t byte_count = 0;
    std::int64_t last_line = 0;
    std::int64_t mended_batch = 0;  // an earlier version, whose last row was cut off
    std::string landmarks;
    bool lacks_null_members = false;  // in its rows' objects
    bool has_times = false;           // the ledger knows when each of its messages was sent
    std::int64_t reloaded_batch = 0;  // that came from the source, and of which this is a later reading
  } extras;
  std::string sender;  // the name of its source, in a table with `sources`

  [[nodiscard]] bool is_committed() const { return state == "committed"; }
  [[nodiscard]] bool is_undone() const { return state == "undone"; }
  // Whether all is as if it had never come.
  [[nodiscard]] bool is_void() const { return is_undone() || state == "superseded"; }
  // The id under which it first came.
  [[nodiscard]] std::int64_t first_id() const {
    return extras.reloaded_batch != 0 ? extras.reloaded_batch : id;
  }
  // Whether it takes the place of what was sent for its date.
  [[nodiscard]] bool is_mended() const { return file_date && version > 1; }
  // Whether any of its rows has met the table.
  [[nodiscard]] bool was_merged() const { return is_committed() || is_undone() || halted_at; }
};

// The result views the batch's name.
Origin origin_of(const Batch& batch);
std::strong_ordering compare_arrival(const Batch& a, const Batch& b);

// Gives the batch its id and version. It takes the place of a stopped one, if there is one; with the same
// digest, that one is taken up again.
void open_batch(LedgerPort& transaction, std::int64_t stopped_id, std::string_view stopped_digest,
                std::int64_t run_id, Batch& batch);
// The same where none is stopped, and the version is known.
void open_version(LedgerPort& transaction, std::int64_t version, std::int64_t run_id, Batch& batch);
// Opens the next version of a committed batch, for the same bytes, in its place in the order of arrival and
// in its source's position.
void open_reloaded(LedgerPort& transaction, const Batch& earlier, std::int64_t run_id, Batch& batch);

// Each of these closes an open batch.
void commit_batch(LedgerPort& transaction, const Batch& batch, const Counts& counts,
                  const ReasonTally& reasons, const Repairs& repairs = {});
// It is halted if it has `halted_at`, and else held.
void stop_batch(LedgerPort& transaction, const Batch& batch, const Counts& counts, const Hold& hold);
// It also moves the position behind the batch.
void discard_batch(LedgerPort& transaction, const Batch& batch);
void supersede_stopped(LedgerPort& transaction, std::int64_t batch_id);

// Every change to a batch that has been closed. It raises the batch's revision.
void update_batch(LedgerPort& transaction, std::int64_t batch_id, const LedgerRow& changes);
// For a batch whose rows have been judged again.
void write_counts(LedgerPort& transaction, const Batch& batch, const Counts& counts);

ReasonTally read_reasons(LedgerPort& transaction, std::int64_t batch_id);
void write_reasons(LedgerPort& transaction, std::int64_t batch_id, const ReasonTally& reasons);

void add_repairs(LedgerPort& transaction, std::int64_t batch_id, const Repairs& repairs);
void record_decision(LedgerPort& transaction, std::int64_t batch_id, std::string_view action,
                     std::int64_t rows, const std::string& why);
// The same for one on a whole table, or with no name on the store.
void record_decision(LedgerPort& transaction, const std::string& table, std::string_view action,
                     std::int64_t rows, const std::string& why);

struct Decision {
  std::string action;
  std::string who;
  std::string why;
};
// Those on a batch and on its earlier readings, the oldest first.
std::vector<Decision> decisions_on(LedgerPort& transaction, const Batch& batch);
// When a person last took the table as something else had changed it. Empty if none has.
std::string last_accepted_at(LedgerPort& transaction, std::int64_t table_id);

std::set<std::int64_t> ids_of(std::span<const Batch> batches);

// A row that someone else put into the table has no batch, and counts as the oldest.
Batch read_batch(LedgerPort& transaction, std::int64_t id);
// The same for many, by id.
std::map<std::int64_t, Batch> read_batches(LedgerPort& transaction, const std::set<std::int64_t>& ids);
// Each list is in the order of the ids.
std::vector<Batch> batches_of_table(LedgerPort& transaction, std::int64_t table_id);
std::vector<Batch> batches_of_file(LedgerPort& transaction, std::int64_t file_id, std::int64_t first_id = 0);
// Of a run's, those that were merged.
std::vector<Batch> batches_of_run(LedgerPort& transaction, std::int64_t table_id, std::int64_t run_id);
// The same of those with this name, or one that ends in a slash and this.
std::vector<Batch> batches_named(LedgerPort& transaction, std::int64_t table_id, const std::string& name);
// The committed one with the highest id, of one file or of any; else one with the id 0.
Batch last_committed(LedgerPort& transaction, std::int64_t table_id, std::int64_t file_id = 0);
Batch last_committed(LedgerPort& transaction, SourceId source);
// Whether another sender's rows have been merged that arrived after this batch began.
bool has_later_sender(LedgerPort& transaction, const Batch& batch);
// Of a source: the highest id; and the ids of those in one state, from the first up to the next.
std::int64_t last_batch_id(LedgerPort& transaction, SourceId source);
std::set<std::int64_t> batches_between(LedgerPort& transaction, SourceId source, std::string_view state,
                                       std::int64_t first_id, std::int64_t next_id);
// A subquery for the ids of a source's batches.
std::string batches_query(SourceId source);
// Whether a batch of another file was committed, with an id below this.
bool has_other_files(LedgerPort& transaction, const Batch& batch, std::int64_t before_id);
bool has_deleted_rows(LedgerPort& transaction, std::int64_t table_id);
// When the ledger took the first batch that it still has; empty if there is none.
std::string first_recorded_at(LedgerPort& transaction, SourceId source);
// A subquery for the ids of a file's versions.
std::string versions_query(std::int64_t file_id);
// Of the names that are linked to it, less the superseded ones.
std::vector<Batch> batches_of_incident(LedgerPort& transaction, std::int64_t table_id,
                                       std::int64_t incident_id);
// Whether a table, by its name in the pipeline, has a batch of this name.
bool has_batch(LedgerPort& transaction, const std::string& table, const std::string& name);
Hold read_hold(LedgerPort& transaction, std::int64_t batch_id);
std::vector<Batch> stopped_batches(LedgerPort& transaction, std::int64_t table_id);
std::vector<Batch> stopped_batches(LedgerPort& transaction, std::int64_t table_id, SourceId source);
// Those that are stopped, or were until they were discarded.
std::vector<Batch> unwritten_batches(LedgerPort& transaction, std::int64_t table_id);
// Those of all tables that are stopped, or have unverified rows.
std::vector<Batch> unfinished_batches(LedgerPort& transaction, const std::set<std::int64_t>& table_ids);
// Those with entries in quarantine that are open, discarded or mended by hand.
std::vector<Batch> batches_with_entries(LedgerPort& transaction, std::int64_t table_id);
std::vector<Batch> unverified_batches(LedgerPort& transaction, std::int64_t table_id);
// The committed batch whose rows are the truth where this one's were, under `replace`: its source's snapshot
// that arrived last, or its file's last version. One with the id 0 if there is none.
Batch newest_whole(LedgerPort& transaction, const Batch& batch, Replace replace);
// The name of another file of its source that now has these bytes, and rows.
std::optional<std::string> file_with_digest(LedgerPort& transaction, const Batch& batch);
// Those that are the last version of a file, loaded or not, and have these bytes.
std::vector<Batch> last_versions_with(LedgerPort& transaction, std::int64_t table_id, SourceId source,
                                      const std::string& digest);
// The generation in which the file was first loaded.
std::optional<std::int64_t> first_generation(LedgerPort& transaction, std::int64_t file_id);

// When the ledger took it, as text in UTC.
std::string recorded_at(LedgerPort& transaction, std::int64_t batch_id);

struct BatchSummary {
  std::string_view name;
  BatchKind kind;
  std::string_view recorded_at;
  bool stopped;
  Counts counts;
};
// Of those that count. `visit` gets them by date, and must not use the transaction.
std::int64_t count_batches(LedgerPort& transaction, std::int64_t table_id);
void for_each_batch(LedgerPort& transaction, std::int64_t table_id,
                    const std::function<void(const BatchSummary&)>& visit);

}  // namespace elek::ledger
