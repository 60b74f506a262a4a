// An address on the web, with and without its secrets.
#pragma once

#include "base/net/url.h"

namespace elek {

// All but its login.
std::string web_address(const Url& url);
// What batches are named by. It lacks the login, the parameters that are credentials, and what came from a
// variable with such a name in `spelling`. Any other long parameter is shortened to a hash.
std::string public_web_address(const Url& url, const std::string& spelling);
// For a pipeline: each parameter that is a credential is a variable, and the password is left out.
std::string web_address_with_variables(const Url& url);

}  // namespace elek
