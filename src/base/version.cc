#include "base/version.h"

namespace elek {

std::string_view version() { return ELEK_VERSION; }

}  // namespace elek
