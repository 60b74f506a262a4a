// The check `silent`, of each source that has `every`.
#pragma once

#include "publish/checks/check.h"

namespace elek {

constexpr std::string_view silence_check = "silent";

// One result for each such source, with its waivers applied.
std::vector<CheckResult> check_silence(LedgerPort& transaction, const TableSettings& table,
                                       std::int64_t table_id);

}  // namespace elek
