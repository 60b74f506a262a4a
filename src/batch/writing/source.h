// The port for sources. A source hands out batches, and keeps a position that commits with their rows. All
// else is done once, for every kind, by table_loader.h and batch_writer.h.
#pragma once

#include <map>
#include <mutex>
#include "base/text.h"
#include "batch/breaker/breaker.h"
#include "batch/group/commit_group.h"
#include "batch/merging/merged.h"
#include "batch/profile/profile.h"
#include "batch/table/interval.h"
#include "batch/table/loaded_table.h"
#include "ledger/moving/whereabouts.h"
#include "ledger/positions/files.h"
#include "spec/contract/manifest.h"

namespace elek {

// Where a table's batches go.
struct Destination {
  Store& store;
  const LoadedTable& table;
  std::int64_t run_id;
  Session& session;
  TableReport& result;

  [[nodiscard]] std::unique_ptr<Transaction> write() const {
    std::unique_ptr<Transaction> transaction = store.write_table(table.settings.subject.target);
    ledger::require_live(*transaction);
    return transaction;
  }
  // The same for one that writes rows. Throws if another run has changed the table since it was prepared.
  [[nodiscard]] std::unique_ptr<Transaction> write_current() const {
    std::unique_ptr<Transaction> transaction = store.write_table(table.settings.subject.target);
    table.erasures = ledger::verify_current(*transaction, table.entry);
    return transaction;
  }
};

struct BatchOutcome {
  Counts counts;
  ReasonTally reasons;
  std::optional<Hold> hold;
  std::vector<CheckResult> checks;
  bool has_fixes = false;  // rejected rows of it were mended by hand in an earlier version
  Repairs repairs;
};

// One batch on its way in. If a write fails because another run came first, it is read again.
class PendingBatch : public IncomingBatch {
 public:
  // Before each `read`, for one of which only its rows tell whether it deletes absent keys.
  virtual void prepare() {}
  // Puts its rows through the judge, with no lock held. Nothing if there turns out to be nothing to write.
  virtual std::optional<Judgement> read(const BatchJudge& judge, ChunkSink& sink) = 0;
  // Opens `entry` in the ledger, unless the position has moved since `read`. The table is locked from here
  // on.
  virtual bool claim(LedgerPort& ledger) = 0;
  // After `claim`, for a source that keeps habits of its own there.
  virtual void consult(Profile& /*profile*/) {}
  // Its rows are written. This moves the position, unless `entry` is halted.
  virtual void advance(LedgerPort& ledger, const Merged& merged) = 0;
  // In place of `claim` and `advance` for one that is reloaded, which moves no position.
  virtual void keep_envelopes(LedgerPort& /*ledger*/) {}
  // It is held instead. False if that should not be recorded after all.
  virtual bool stop(LedgerPort& /*ledger*/) { return true; }
  // Asked just before the commit: is the source still as it was read?
  virtual bool is_intact() { return true; }
  // Whether it is new, and costs less than a commit does, so that it should share one.
  virtual bool is_small() { return false; }
  // The last call. `outcome` is null if nothing was written.
  virtual void done(const BatchOutcome* /*outcome*/) {}

  std::optional<Micros> date_end;  // of the period that starts at its `file_date`
  MergeScope::Rows rows =
      MergeScope::Rows::sent;        // nothing holds or halts those that come back from quarantine
  std::unique_ptr<Breaker> breaker;  // null for the usual one, which judges each batch by itself
  Novelty novelty;                   // while it is written as one of a group
};

// How a table differs from what its source has now.
struct Difference {
  struct Example {
    std::string_view kind;  // missing, extra or different
    std::string key;        // JSON
    std::string columns;
  };

  std::int64_t rows = 0;  // of the source
  std::int64_t missing = 0;
  std::int64_t extra = 0;
  std::int64_t different = 0;
  std::int64_t in_quarantine = 0;  // these two are explained
  std::int64_t pending = 0;
  std::int64_t repeated = 0;  // rows of the source with the key of another, and no version to decide
  std::string stopped;        // a batch that the pending changes wait for
  std::vector<Example> examples;
  std::unique_ptr<PendingBatch> repair;

  [[nodiscard]] std::int64_t unexplained() const { return missing + extra + different; }
};

// A source as one command reads it, in passes: `survey`, then `next` until it is null or a batch is held,
// then `finish`. Under --follow, any call may throw an outage, and the pass is then begun anew.
class Feed {
 public:
  virtual ~Feed() = default;

  // Notes what the source has now; what comes later is for the next pass. False if there is nothing to read.
  virtual bool survey() = 0;
  // In arrival order. After a small batch, it may be called before that one is done.
  virtual std::unique_ptr<PendingBatch> next() = 0;
  // Returns how many new batches are left waiting.
  virtual std::int64_t finish() = 0;

  // A stopped batch with the same rows as before. If those are gone, it throws a usage Error.
  virtual std::unique_ptr<PendingBatch> again(const ledger::Batch& stopped) = 0;
  // A batch that is through, only to be read or reloaded. Null, or one whose `read` returns nothing, if its
  // rows are gone.
  virtual std::unique_ptr<PendingBatch> reread(const ledger::Batch& /*batch*/) { return nullptr; }
  virtual bool can_give_again(const ledger::Batch& /*stopped*/) { return true; }
  // A record from the quarantine as JSON, if it takes the source to read it.
  virtual std::optional<std::string_view> decode(std::string_view /*raw*/) { return std::nullopt; }

  // Nothing if the source cannot say what it has now.
  virtual std::optional<Difference> compare(bool /*to_repair*/) { return std::nullopt; }

  // For --follow. Looks for news without waiting for them, and returns whether it is time for a pass.
  virtual bool poll() { return true; }
  // The result says whether all that the source has now is loaded by then.
  virtual std::function<bool()> mark() = 0;

  bool has_skipped = false;  // in this pass, `next` has passed over something that cannot be loaded yet
  bool has_changed = false;  // it has given checks work to do, other than by a batch
};

// What the feeds of one command share, such as a stream, by a name of their choice.
struct SharedByFeeds {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<void>> things;
};

struct FeedOptions {
  Interval interval;
  Pace pace;
  bool follows = false;
  bool dry_run = false;                           // the source must not learn of this run
  std::size_t shares = 1;                         // tables that read at once, and divide the memory
  std::string store;                              // its public name
  std::span<const TableSettings* const> senders;  // all of the pipeline
  SharedByFeeds* shared = nullptr;
  bool takes_known_snapshots = false;  // one that equals the last is loaded all the same

  template <typename T>
  [[nodiscard]] std::shared_ptr<T> share(const std::string& name) const {
    if (shared == nullptr) return std::make_shared<T>();
    const std::scoped_lock lock(shared->mutex);
    return std::static_pointer_cast<T>(shared->things.try_emplace(name, std::make_shared<T>()).first->second);
  }
};

// A look at a source that loads nothing.
struct Inquiry {
  LedgerPort& ledger;
  const TableSettings& table;
  std::int64_t table_id;  // 0 if the ledger lacks it, like the next
  ledger::SourceId source_id;
  TableReport& result;
  Report& report;
  std::span<const TableSettings* const> senders;  // all of the pipeline, if strays matter
  std::int64_t generation = 0;                    // of the table, for `glance`
};

// The columns that a source has now, as against those of its contract.
struct SourceOutline {
  struct Unknown {
    std::string name;
    std::optional<Type> type;  // if the source says; else some of its values follow
    bool is_array = false;
    std::vector<std::string> values;
  };

  std::string shown;                // a file, or a table
  std::vector<std::size_t> absent;  // in `Input::sent`
  std::vector<Unknown> unknown;
  bool is_loaded = false;  // so only later batches like it would be judged

  static std::vector<std::size_t> absent_from(const Outline& outline, const Input& input) {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < input.sent.fields.size(); ++column)
      if (!outline.present[column] && input.is_sent_plainly(column)) columns.push_back(column);
    return columns;
  }
};

// A table's `source`, as the pipeline has it.
class Source {
 public:
  struct About {
    BatchKind kind;
    std::string space;  // and `name`, as OpenLineage spells them. Nothing secret is in either.
    std::string name;
    bool dated = false;  // its batches have dates, by which an interval picks them
    bool has_manifests = false;
    bool reads_a_slot = false;
    bool shares_a_reader = false;  // with other feeds, so that they must all be on one thread
    bool is_a_database = false;
    bool gives_extracts = is_a_database;  // so it can give all its rows anew, but no batch again
    bool has_change_events = false;
    std::string shown = space == "file" ? name : space + '/' + name;  // to people
  };

  virtual ~Source() = default;
  [[nodiscard]] virtual About about() const = 0;
  // Whether it would take a file of this name for a batch.
  [[nodiscard]] virtual bool would_read(const std::string& /*path*/) const { return false; }
  // It reaches for nothing yet.
  [[nodiscard]] virtual std::unique_ptr<Feed> open(Destination to, const FeedOptions& options) const = 0;
  // For `status`: adds what waits to the result. A source that is out of reach costs only a warning.
  virtual void describe(const Inquiry& inquiry) const = 0;
  // For `plan`. Nothing if only loading tells. It throws what would keep the source from being read.
  [[nodiscard]] virtual std::optional<SourceOutline> inspect(const Inquiry& /*inquiry*/,
                                                             const Resources& /*resources*/) const {
    return std::nullopt;
  }
  // The stamps of its files, if they alone tell whether it has anything new, and cost next to nothing.
  [[nodiscard]] virtual std::optional<ledger::FileStamps> glance(const Inquiry& /*inquiry*/) const {
    return std::nullopt;
  }
  // Takes a table, which need not be its own, out of what the source keeps for elek. False if it has no such
  // table.
  virtual bool detach(LedgerPort& /*ledger*/, ledger::SourceId /*source*/, const FeedOptions& /*options*/,
                      Report& /*report*/) const {
    return false;
  }
  // The sender's totals for a batch; empty if there are none.
  [[nodiscard]] virtual Manifest manifest_of(const std::string& /*batch*/,
                                             const TableContract& /*contract*/) const {
    return {};
  }
};

}  // namespace elek
