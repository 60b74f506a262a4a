// One function for each kind of entry in `checks`. check.cc lists them by key.
#pragma once

#include "check/check.h"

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

}  // namespace elek
