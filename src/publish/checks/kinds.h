// The list of the kinds of entry in `checks`. Each has a file of its own, which defines its function.
#pragma once

#include "publish/checks/check.h"

namespace elek {

std::shared_ptr<const Check> read_sql_check(Check::Heading heading, const Setting& entry,
                                            const Subject& subject);

std::shared_ptr<const Check> read_assert_check(Check::Heading heading, const Setting& entry,
                                               const Subject& subject);
std::shared_ptr<const Check> read_complete_check(Check::Heading heading, const Setting& entry,
                                                 const Subject& subject);
std::shared_ptr<const Check> read_volume_check(Check::Heading heading, const Setting& entry,
                                               const Subject& subject);
std::shared_ptr<const Check> read_drift_check(Check::Heading heading, const Setting& entry,
                                              const Subject& subject);

struct CheckKind {
  std::string_view key;
  std::vector<std::string_view> options;
  std::shared_ptr<const Check> (*read)(Check::Heading, const Setting& entry, const Subject&);
};

inline const std::vector<CheckKind>& check_kinds() {
  static const std::vector<CheckKind> all{
      {"complete", {"history", "min_history"}, read_complete_check},
      {"volume", {"history", "min_history"}, read_volume_check},
      {"drift", {"by", "within", "history", "min_history"}, read_drift_check},
      {"assert", {"timeout"}, read_assert_check},
      {"sql", {"timeout"}, read_sql_check},
  };
  return all;
}

}  // namespace elek
