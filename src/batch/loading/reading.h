// The settings by which the same bytes would have become other rows.
#pragma once

#include "spec/pipeline.h"

namespace elek {

// As the ledger keeps them: a hash for each.
std::string reading_of(const TableSettings& sender);

// Those that rows which were loaded under `earlier` do not have, such as "timezone" or "derive.total". One
// that only lets more rows be read, or fills a column that `is_stored` denies, is not among them.
std::vector<std::string> changed_readings(const TableSettings& sender, const std::string& earlier,
                                          const std::function<bool(const std::string&)>& is_stored);

}  // namespace elek
