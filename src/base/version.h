#pragma once

#include <string_view>

namespace elek {

std::string_view version();

}  // namespace elek
