#pragma once

#include "load/loaded_table.h"
#include "load/scale_guard.h"

namespace elek {

// A person's word on a stopped batch.
struct Release {
  std::string why;
  bool to_quarantine = false;
};

// A file that has been read and judged as far as that takes no lock.
struct JudgedFile {
  // `file` is null for a manifest whose file has not come.
  JudgedFile(const LoadedTable& table, Intake::Plan plan, const Sifter& sifter, const File* file,
             const std::string& name, const Screen& screen, const Resources& resources);

  // Adds the first few rejected rows.
  [[nodiscard]] Hold with_samples(Hold hold) const;

  const LoadedTable& table;
  Intake intake;
  ScaleGuard scales;
  Sifted sifted;  // with any hold that the manifest or the breaker adds
  std::int64_t lost = 0;
};

}  // namespace elek
