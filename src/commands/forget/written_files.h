// The files that elek has written beside the store.
#pragma once

#include "commands/forget/findings.h"
#include "commands/run.h"

namespace elek {

// Takes the person out of postmortems and reports. Exports of the quarantine, which someone may be editing,
// and exports that the pipeline no longer has are only named.
void erase_from_written_files(LedgerPort& transaction, const Run& run, ForgetFindings& findings);

}  // namespace elek
