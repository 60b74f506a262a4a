// The open versions of a history say what the table's rows should be.
#pragma once

#include "ledger/past/key_log.h"

namespace elek {

// Visits each key whose open version is not its row. The keys rise.
using Mismatch = std::function<void(std::string_view key, const std::optional<StoredRow>& open,
                                    const std::optional<StoredRow>& row)>;
void compare_open_versions(ledger::KeyLog& log, const std::string& history, const Mismatch& visit);

// Logs such a key for an overrule that has begun, as a change that something else has made by now.
void log_found_change(ledger::KeyLog& log, const Write& overrule, const std::optional<Window>& window,
                      std::string_view key, const std::optional<StoredRow>& open,
                      const std::optional<StoredRow>& row);

}  // namespace elek
