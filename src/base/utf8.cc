// Apart from unicode.cc, as simdjson's header is slow to compile.
#include <simdjson.h>

#include "base/unicode.h"

namespace elek {

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace elek
