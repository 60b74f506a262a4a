#pragma once

#include <optional>
#include <string>
#include <vector>

#include <set>
#include "batch/judging/batch_metrics.h"
#include "judge/forgotten/forgotten.h"
#include "judge/row_judge.h"
#include "read/columns.h"
#include "results/session.h"
#include "spec/input.h"

namespace elek {

// Receives a file's judged chunks. A chunk keeps its slot from `work` to `consume`.
class ChunkSink {
 public:
  virtual ~ChunkSink() = default;
  // Forgets what it was given of this file, which is about to be read from its start.
  virtual void begin() = 0;
  // Many calls at once, but one at a time for each worker.
  virtual void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) = 0;
  // One call at a time, in the order of the file.
  virtual void consume(std::size_t slot) = 0;
  // Under `unnest`, beside `work`: records whose list is empty, with the record's own cells.
  virtual void work_on_empty_records(const Chunk& /*records*/, std::size_t /*worker*/) {}
  // Between two chunks of a worker.
  virtual void tidy(std::size_t /*worker*/) {}
};

// Hands each chunk to several sinks.
class ChunkSinks final : public ChunkSink {
 public:
  explicit ChunkSinks(std::vector<ChunkSink*> sinks) : sinks_(std::move(sinks)) {
    std::erase(sinks_, nullptr);
  }

  void begin() override { std::ranges::for_each(sinks_, &ChunkSink::begin); }
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override {
    for (ChunkSink* sink : sinks_) sink->work(chunk, verdict, slot, worker);
  }
  void consume(std::size_t slot) override {
    for (ChunkSink* sink : sinks_) sink->consume(slot);
  }
  void work_on_empty_records(const Chunk& records, std::size_t worker) override {
    for (ChunkSink* sink : sinks_) sink->work_on_empty_records(records, worker);
  }
  void tidy(std::size_t worker) override {
    for (ChunkSink* sink : sinks_) sink->tidy(worker);
  }

 private:
  std::vector<ChunkSink*> sinks_;
};

// A further judgement of a chunk, after the row judge's. It sees the chunks one at a time, in order.
using ExternalValidator = std::function<void(const Chunk&, Verdict&)>;

// What can be said of a batch without a store.
struct Judgement {
  std::int64_t received = 0;
  std::int64_t quarantined = 0;
  std::int64_t unverified = 0;
  std::int64_t repaired = 0;
  std::int64_t forgotten = 0;
  std::multimap<std::int64_t, Digests> learnt_keys;  // see Screening
  ReasonTally reasons;
  Repairs repairs;
  std::vector<CheckResult> checks;  // the contract's batch checks
  std::optional<Hold> hold;
  std::vector<std::string> warnings;
  std::int64_t lost = 0;  // rows that the sender says it has sent beyond these
  std::string header;
  MarksSeen marks;
  Doubts doubts;                     // that hold for it
  Outline outline;                   // with any of its unknown names masked that may be data
  std::set<std::size_t> of_records;  // under `unnest`: the columns that are no element's
  std::int64_t first_line = 0;
  std::int64_t last_line = 0;
  bool readable = true;    // each row was read, whatever holds the file
  bool ambiguous = false;  // which cell is which column
};

// Reads files and puts them through the judge, on all cores. `run` and `check` both begin here.
class BatchJudge {
 public:
  BatchJudge(const Input& input, std::string table, Session& session, ExternalValidator validator = {},
             const ForgottenValues* forgotten = nullptr, Doubts doubts = {});
  // One that also has these.
  [[nodiscard]] BatchJudge with(Doubts doubts) const {
    return {input_, table_, session_, validator_, forgotten_, doubts_ | doubts};
  }
  // One that asks this before its own validator.
  [[nodiscard]] BatchJudge asking(ExternalValidator first) const;

  Judgement judge_file(const File& file, const BatchFacts& batch, ChunkSink& sink) const;
  // For a range of messages. One that lacks a column is a bad row, not a bad batch.
  Judgement judge_messages(Reader& reader, const std::string& name, ChunkSink& sink,
                           BatchMetrics::Earlier& earlier) const;
  // For rows from any other reader. `earlier` is null unless they are only a part of what their source has.
  Judgement judge_rows(Reader& reader, const std::string& name, std::uint64_t size, ChunkSink& sink,
                       BatchMetrics::Earlier* earlier = nullptr) const;
  // For rows that were kept from a file. Nothing is said about them as a whole.
  Judgement judge_again(Reader& reader, const BatchFacts& batch, Doubts doubts, ChunkSink& sink) const;
  // What to open a reader with.
  [[nodiscard]] const ColumnNames& names() const { return input_.flattener->names(); }
  // Returns the hold that unknown or absent columns cause, or else adds warnings of them.
  [[nodiscard]] std::optional<Hold> judge_outline(Outline outline, const std::string& name,
                                                  std::vector<std::string>& warnings) const;

 private:
  struct Pass;
  // What the whole of a batch says, once its rows are read.
  [[nodiscard]] Judgement conclude(Pass& pass) const;
  void read(Reader& reader, const RowJudge& judge, ChunkSink& sink, Pass& pass) const;

  const Input& input_;
  std::string table_;
  Session& session_;
  ExternalValidator validator_;
  const ForgottenValues* forgotten_;
  Doubts doubts_;
  RowJudge row_judge_;
};

// That records gave no row under `unnest`.
std::string empty_records_warning(const Input& input, const std::string& batch, std::int64_t records);
std::optional<Hold> hold_for_checks(std::span<const CheckResult> checks, const std::string& name,
                                    const ReasonTally& reasons);
// For several, the first gives the cause.
std::optional<Hold> hold_for(std::span<const Surprise> surprises, const std::string& name);

// A fault of a file as the hold that it causes.
Hold file_hold(const Error& fault, const std::string& name);

// Adds a batch's results to a report: each that warns or fails, and one for all that pass.
void report_batch_checks(const std::vector<CheckResult>& results, Report& report);

}  // namespace elek
