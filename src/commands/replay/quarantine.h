#pragma once

#include "commands/replay/selection.h"

namespace elek {

// `elek quarantine list`, `export`, `discard` and `purge`.
void list_quarantine(const Selection& selection, std::int64_t limit, Report& report);
void export_quarantine(const Selection& selection, const std::filesystem::path& path, Report& report);
void discard_quarantine(Transaction& transaction, const Selection& selection, const std::string& why,
                        Report& report);
void purge_quarantine(Transaction& transaction, const Selection& selection, Micros older_than,
                      Report& report);

}  // namespace elek
