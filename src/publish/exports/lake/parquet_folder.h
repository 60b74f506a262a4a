#pragma once

#include "publish/exports/lake.h"

namespace elek::lake {

std::unique_ptr<Lake> open_parquet_folder(const Request& request);

}  // namespace elek::lake
