#pragma once

#include "store/store.h"

namespace elek::duckdb {

std::unique_ptr<Store> open(const StoreSettings& settings, StoreAccess access, const Resources& resources);

}  // namespace elek::duckdb
