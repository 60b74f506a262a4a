#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/columns.h"
#include "load/batch_metrics.h"
#include "load/session.h"
#include "pipeline/input.h"
#include "sieve/sieve.h"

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
  void tidy(std::size_t worker) override {
    for (ChunkSink* sink : sinks_) sink->tidy(worker);
  }

 private:
  std::vector<ChunkSink*> sinks_;
};

// A further judgement of a chunk, after the sieve's. It sees the chunks one at a time, in order.
using Screen = std::function<void(const Chunk&, Verdict&)>;

// What can be said of a file without a store.
struct Sifted {
  std::int64_t received = 0;
  std::int64_t quarantined = 0;
  std::int64_t unverified = 0;
  std::int64_t repaired = 0;
  ReasonTally reasons;
  std::vector<CheckResult> checks;  // the contract's batch checks
  std::optional<Hold> hold;
  std::string header;
  bool marks_in_doubt = false;
  bool readable = true;    // each row was read, whatever holds the file
  bool ambiguous = false;  // which cell is which column
};

// Reads files and puts them through the sieve, on all cores. `run` and `check` both begin here.
class Sifter {
 public:
  Sifter(const Input& input, std::string table, Session& session);

  Sifted sift(const File& file, const std::string& name, ChunkSink& sink, const Screen& screen = {}) const;
  // For a range of messages. One that lacks a column is a bad row, not a bad batch.
  Sifted sift_messages(Reader& reader, const std::string& name, ChunkSink& sink, const Screen& screen,
                       BatchMetrics::Earlier& earlier) const;
  // For rows that were kept from a file. Nothing is said about them as a whole.
  Sifted sift_again(Reader& reader, const std::string& name, bool marks_in_doubt, ChunkSink& sink,
                    const Screen& screen) const;
  [[nodiscard]] const ColumnNames& names() const { return names_; }
  // Warns of columns that are unknown or absent, or returns the hold that they cause.
  [[nodiscard]] std::optional<Hold> judge_outline(const Outline& outline, const std::string& name) const;

 private:
  struct Pass;
  [[nodiscard]] Sieve doubting_sieve() const;
  // What the whole of a batch says, once its rows are read.
  [[nodiscard]] Sifted conclude(Pass& pass) const;
  void read(Reader& reader, const Sieve& sieve, ChunkSink& sink, Pass& pass) const;

  const Input& input_;
  std::string table_;
  Session& session_;
  ColumnNames names_;
  Sieve sieve_;
};

std::optional<Hold> hold_for_checks(std::span<const CheckResult> checks, const std::string& name,
                                    const ReasonTally& reasons);
// A fault of a file as the hold that it causes.
Hold file_hold(const Error& fault, const std::string& name);

// Adds a batch's results to a report: each that warns or fails, and one for all that pass.
void report_batch_checks(const std::vector<CheckResult>& results, Report& report);

}  // namespace elek
