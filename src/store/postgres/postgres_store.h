#pragma once

#include "store/store.h"

namespace elek::postgres {

std::unique_ptr<Store> open(const StoreSettings& settings, StoreAccess access, const Resources& resources);
std::pair<std::string, std::string> public_name(const StoreSettings& settings);

}  // namespace elek::postgres
