// Loads one file as one batch, exactly once:
//
// 1. The file is read and judged with no lock held.
// 2. Its rows, rejects, counts and position are then written in one transaction, which shuts out
//    other writers and first verifies that the position is still the one that step 1 started from.
// 3. The fates must add up to the rows read, and the file must not have changed, or nothing commits.
// 4. A held batch rolls all of that back, and records only itself, by the same rules.
// 5. A halted batch commits up to its first bad row, and a later try starts at that row.
#pragma once

#include <cstdint>
#include <string>

#include "ledger/files.h"
#include "load/judged_file.h"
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
  std::optional<ledger::Batch> with_fixes;  // the batch, if rejected rows of it were mended by hand before
};

class FileLoader {
 public:
  // `screen` may be empty.
  FileLoader(Store& store, const LoadedTable& table, std::int64_t run_id, Screen screen, Session& session);

  FileOutcome load(const SourceFile& file, ledger::FilePosition position);
  // For a manifest whose file has not come.
  FileOutcome load_missing(const SourceFile& file, ledger::FilePosition position);
  // Loads a stopped batch whatever would hold it. Throws a usage Error if its file now has other bytes.
  FileOutcome release(const ledger::Batch& stopped, const Release& release);

 private:
  struct Attempt;

  [[nodiscard]] ledger::Batch describe(const SourceFile& file) const;
  // Each returns nothing if another run has moved the position.
  std::optional<FileOutcome> try_load(const SourceFile& file, ledger::FilePosition& position);
  std::optional<FileOutcome> write(Attempt& attempt, JudgedFile& judged, std::int64_t last_line);
  std::optional<FileOutcome> hold(Attempt& attempt, Hold hold);
  // Null in that case too.
  std::unique_ptr<Transaction> open_batch(Attempt& attempt);
  [[nodiscard]] std::optional<Hold> hold_before_merge(Transaction& transaction, const Attempt& attempt,
                                                      const JudgedFile& judged) const;
  FileOutcome close_batch(Transaction& transaction, Attempt& attempt, const JudgedFile& judged, Merged merged,
                          const MergeScope& scope, Counts counts);
  FileOutcome commit(Transaction& transaction, const Attempt& attempt, FileOutcome outcome);

  Store& store_;
  const LoadedTable& table_;
  const TableSettings& settings_;
  std::int64_t run_id_;
  Screen screen_;
  Session& session_;
  Sifter sifter_;
};

}  // namespace elek
