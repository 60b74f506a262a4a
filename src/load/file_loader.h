#pragma once

#include <deque>

#include "load/judged_file.h"
#include "load/pending.h"

namespace elek {

// Loads one file as one batch.
class FileLoader {
 public:
  // `screen` may be empty.
  FileLoader(Destination to, Screen screen);

  BatchOutcome load(const SourceFile& file, ledger::FilePosition position);
  // Commits some of the first files in one transaction, and returns an outcome for each. A commit costs
  // more than a small file does. If it returns none, `load` is next, and uses what has been read.
  std::vector<BatchOutcome> load_together(std::span<const Pending> files,
                                          const std::function<bool(const Pending&)>& is_ready);
  // For a manifest whose file has not come.
  BatchOutcome load_missing(const SourceFile& file, ledger::FilePosition position);
  // Loads a stopped batch whatever would hold it. Throws a usage Error if its file now has other bytes.
  BatchOutcome release(const ledger::Batch& stopped, const Release& release);

 private:
  struct ReadAhead {
    ledger::Batch batch;
    std::unique_ptr<JudgedFile> judged;
    std::vector<std::string> warnings;  // which wait for its turn
  };

  // Commits those that there is time for. False if one needs a transaction of its own: `outcomes` then has
  // those before it, and nothing is written.
  bool write_together(std::span<const Pending> files, std::vector<BatchOutcome>& outcomes);
  void read_ahead(std::span<const Pending> files, const std::function<bool(const Pending&)>& is_ready);
  ReadAhead take_next();
  [[nodiscard]] ledger::Batch describe(const SourceFile& file, std::string digest) const;
  // Nothing if another run has moved the position.
  std::optional<BatchOutcome> try_load(const SourceFile& file, ledger::FilePosition& position);

  Destination to_;
  const TableSettings& settings_;
  Screen screen_;
  Sifter sifter_;
  std::deque<ReadAhead> ahead_;
};

}  // namespace elek
