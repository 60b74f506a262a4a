#pragma once

#include "load/judged_file.h"
#include "source/folder.h"

namespace elek {

// Loads one file as one batch.
class FileLoader {
 public:
  // `screen` may be empty.
  FileLoader(Destination to, Screen screen);

  BatchOutcome load(const SourceFile& file, ledger::FilePosition position);
  // For a manifest whose file has not come.
  BatchOutcome load_missing(const SourceFile& file, ledger::FilePosition position);
  // Loads a stopped batch whatever would hold it. Throws a usage Error if its file now has other bytes.
  BatchOutcome release(const ledger::Batch& stopped, const Release& release);

 private:
  [[nodiscard]] ledger::Batch describe(const SourceFile& file, std::string digest) const;
  // Nothing if another run has moved the position.
  std::optional<BatchOutcome> try_load(const SourceFile& file, ledger::FilePosition& position);

  Destination to_;
  const TableSettings& settings_;
  Screen screen_;
  Sifter sifter_;
};

}  // namespace elek
