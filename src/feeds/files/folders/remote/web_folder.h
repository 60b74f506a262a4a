#pragma once

#include "feeds/files/folders/location.h"

namespace elek {

constexpr std::int64_t web_dates_max = 100'000;

// One address, or one for each date from `since` to now. `ending` is added to each path and each name.
std::unique_ptr<Folder> open_web_folder(const Location& location, const std::string& ending);

}  // namespace elek
