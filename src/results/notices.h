// Parts of a report, as lines of a log.
#pragma once

#include "base/observer.h"
#include "results/report.h"

namespace elek {

Notice notice_of(const TableReport& table, std::string_view event);
Notice notice_of(const std::string& table, const Hold& hold);
Notice notice_of(const CheckResult& check);

// "the check steady on orders in 2026-07-01"
std::string name_in_words(const CheckResult& check);

}  // namespace elek
