#pragma once

#include "publish/exports/lake.h"

namespace elek::lake::iceberg {

std::unique_ptr<Lake> open_lake(const Request& request);

}  // namespace elek::lake::iceberg
