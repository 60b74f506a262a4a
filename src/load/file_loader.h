// Loads one file as one batch, exactly once:
//
// 1. The file is read and judged with no lock held.
// 2. Its rows, rejects, counts and position are then written in one transaction, which shuts out
//    other writers and first verifies that the position is still the one that step 1 started from.
// 3. The fates must add up to the rows read, and the file must not have changed, or nothing commits.
// 4. A held batch rolls all of that back, and records only itself, by the same rules.
#pragma once

#include <cstdint>
#include <string>

#include "ledger/files.h"
#include "load/merger.h"
#include "load/sifter.h"

namespace elek {

struct FileOutcome {
  enum class Kind : std::uint8_t { committed, unchanged, held, changing };

  Kind kind;
  Counts counts;
  ReasonTally reasons;
  std::optional<Hold> hold;
  std::vector<CheckResult> checks;
};

class FileLoader {
 public:
  FileLoader(Store& store, const LoadedTable& table, std::int64_t run_id, Session& session);

  FileOutcome load(const SourceFile& file, ledger::FilePosition position);

 private:
  struct Attempt;

  [[nodiscard]] ledger::Batch describe(const SourceFile& file) const;
  Intake::Plan plan_intake(const ledger::FilePosition& position);
  // Each returns nothing if another run has moved the position.
  std::optional<FileOutcome> try_load(const SourceFile& file, ledger::FilePosition& position);
  std::optional<FileOutcome> write(Attempt& attempt, Intake& intake);
  std::optional<FileOutcome> hold(Attempt& attempt, Hold hold);
  // Null in that case too.
  std::unique_ptr<Transaction> open_batch(Attempt& attempt);
  FileOutcome commit(Transaction& transaction, const Attempt& attempt, FileOutcome outcome);

  Store& store_;
  const LoadedTable& table_;
  const TableSettings& settings_;
  std::int64_t run_id_;
  Session& session_;
  Sifter sifter_;
};

}  // namespace elek
