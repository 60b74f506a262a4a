#pragma once

#include "commands/report/json.h"

namespace elek {

// Fills one of the templates in this folder. Every value is escaped.
enum class Page : std::uint8_t { morning, drill };
std::string render(Page page, Json data);

}  // namespace elek
