#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/columns.h"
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
};

// What can be said of a file without a store.
struct Sifted {
  std::int64_t received = 0;
  std::int64_t quarantined = 0;
  std::int64_t repaired = 0;
  ReasonTally reasons;
  std::vector<CheckResult> checks;  // the contract's batch checks
  std::optional<Hold> hold;
  std::string header;
};

// Reads files and puts them through the sieve, on all cores. `run` and `check` both begin here.
class Sifter {
 public:
  Sifter(const Input& input, std::string table, Session& session);

  Sifted sift(const File& file, const std::string& name, ChunkSink& sink) const;

 private:
  struct Pass;
  void read(const File& file, const Sieve& sieve, ChunkSink& sink, Pass& pass) const;
  [[nodiscard]] std::optional<Hold> judge_outline(const Outline& outline, const std::string& name) const;

  const Input& input_;
  std::string table_;
  Session& session_;
  ColumnNames names_;
  Sieve sieve_;
};

// A fault of a file as the hold that it causes.
Hold file_hold(const Error& fault, const std::string& name);

// Adds a batch's results to a report: each that warns or fails, and one for all that pass.
void report_batch_checks(const std::vector<CheckResult>& results, Report& report);

}  // namespace elek
