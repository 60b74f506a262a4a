#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace elek::postgres {

// What a failure means for the user, by its SQLSTATE. No value of a row is repeated.
Error error_for(std::string_view state, const std::string& message, const std::string& store);
// libpq gives no SQLSTATE for a failure to connect.
Error connection_error(const std::string& message, const std::string& store);
// "postgresql://user@host:port/database", without the password. Throws if the URL is malformed.
std::string name_of_store(const std::string& url);

}  // namespace elek::postgres
