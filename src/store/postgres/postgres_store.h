#pragma once

#include "store/store.h"

namespace elek::postgres {

std::unique_ptr<Store> open(const StoreSettings& settings, StoreAccess access);

}  // namespace elek::postgres
