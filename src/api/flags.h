#pragma once

#include <span>
#include <string>
#include <utility>

#include "base/yaml/setting.h"

namespace elek::api {

// CheckRequest::settings as the map that a pipeline would have, so that one reader serves both.
Setting settings_from_flags(std::span<const std::pair<std::string, std::string>> flags);

}  // namespace elek::api
