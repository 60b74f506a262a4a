// The tables and models that elek has written for the pipeline, and that it no longer has.
#pragma once

#include "batch/privacy/eraser.h"
#include "commands/forget/findings.h"
#include "commands/run.h"

namespace elek {

// Each comes after the eraser has done its own table.
void erase_from_former_tables(Transaction& transaction, Run& run, const LoadedTable& table, Eraser& eraser,
                              std::span<const std::string> blanked, ForgetFindings& findings);
void erase_from_former_models(Transaction& transaction, Run& run, const LoadedTable& table,
                              const Eraser& eraser, ForgetFindings& findings);

}  // namespace elek
