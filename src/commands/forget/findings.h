// What a forget has done, and what it has had to leave.
#pragma once

#include <map>
#include "batch/privacy/mentions.h"
#include "results/report.h"

namespace elek {

struct ForgetFindings {
  // Places with nothing are not listed.
  void count(std::string_view place, const std::string& name, std::int64_t found) {
    if (found != 0) places.rows.push_back({place, Listing::Cell::unless_empty(name), found});
  }
  void leave(const std::string& place, const std::string& remedy) {
    remaining.rows.push_back({place, remedy});
  }

  Listing places{"places", {"place", "name", "count"}};
  Listing remaining{"remaining", {"still_in", "remedy"}};
  Listing erased{"erased", {"table", "rows", "versions", "quarantine"}};  // for programs only
  Listing referring{"referring", {"table", "columns", "rows"}};
  Mentions mentions;
  bool has_found_rows = false;
  std::map<std::string, std::int64_t> rows_of;  // by the name of a table, history or model
  std::set<std::string> targets;                // of those that were searched, in lower case
};

}  // namespace elek
