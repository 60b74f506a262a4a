#pragma once

#include "load/batch_writer.h"
#include "load/scale_guard.h"

namespace elek {

struct JudgedFile : JudgedBatch {
  // `file` is null for a manifest whose file has not come.
  JudgedFile(const LoadedTable& table, Intake::Plan plan, const Sifter& sifter, const File* file,
             const std::string& name, const Screen& screen, const Resources& resources);

  ScaleGuard scales;
};

}  // namespace elek
