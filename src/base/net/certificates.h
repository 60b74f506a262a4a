#pragma once

#include <string>

namespace elek {

// The file of authorities that TLS should trust: SSL_CERT_FILE, or else the system's. The libraries' own
// default lies where they were built. Empty if there is none.
const std::string& certificate_file();

}  // namespace elek
