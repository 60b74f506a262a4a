#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace elek {

enum class NullMembers : std::uint8_t { kept, left_out };

// JSON in the one spelling that the row judge gives nested values: no spaces, members in the order of their
// names, and canonical numbers. What is no JSON object or array comes back as it is.
std::string canonical_json(std::string_view text, NullMembers nulls = NullMembers::kept);

}  // namespace elek
