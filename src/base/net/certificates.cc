#include "base/net/certificates.h"

#include <cstdlib>
#include <filesystem>

namespace elek {

const std::string& certificate_file() {
  static const std::string path = [] {
    if (const char* given = std::getenv("SSL_CERT_FILE")) return given;
    for (const char* usual : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                              "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"})
      if (std::error_code ignored; std::filesystem::exists(usual, ignored)) return usual;
    return "";
  }();
  return path;
}

}  // namespace elek
