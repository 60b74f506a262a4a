#pragma once

#include <string>
#include <string_view>

namespace elek {

// JSON in the one spelling that the row judge gives nested values: no spaces, no null members, members in the
// order of their names, and canonical numbers. What is no JSON object or array comes back as it is.
std::string canonical_json(std::string_view text);

}  // namespace elek
