#include "feeds/files/folders/remote/libssh2/known_hosts.h"

#include <fmt/format.h>

#include <fstream>

#include "base/error.h"
#include "base/security/crypto.h"
#include "base/text.h"

namespace elek {
namespace {

const char* methods_for(int kind) {
  switch (kind) {
    case LIBSSH2_KNOWNHOST_KEY_ED25519: return "ssh-ed25519,";
    case LIBSSH2_KNOWNHOST_KEY_ECDSA_256: return "ecdsa-sha2-nistp256,";
    case LIBSSH2_KNOWNHOST_KEY_ECDSA_384: return "ecdsa-sha2-nistp384,";
    case LIBSSH2_KNOWNHOST_KEY_ECDSA_521: return "ecdsa-sha2-nistp521,";
    case LIBSSH2_KNOWNHOST_KEY_SSHRSA: return "rsa-sha2-512,rsa-sha2-256,ssh-rsa,";
    default: return "";
  }
}

}  // namespace

KnownHosts::KnownHosts(LIBSSH2_SESSION* session, std::string file, std::string host, int port)
    : session_(session),
      file_(std::move(file)),
      host_(std::move(host)),
      port_(port),
      hosts_(libssh2_knownhost_init(session), libssh2_knownhost_free) {
  // libssh2 would give up the file at a line that it does not understand.
  std::ifstream lines(file_);
  for (std::string line; std::getline(lines, line);) {
    const std::string_view text = trim(line);
    if (!text.empty())
      libssh2_knownhost_readline(hosts_.get(), text.begin(), text.size(), LIBSSH2_KNOWNHOST_FILE_OPENSSH);
  }
}

void KnownHosts::ask_for_known_kinds() const {
  std::string methods;
  // A name may be hashed, so only a check with the entry's own key tells whose it is.
  for (libssh2_knownhost* entry = nullptr; libssh2_knownhost_get(hosts_.get(), &entry, entry) == 0;) {
    const int kind = entry->typemask & LIBSSH2_KNOWNHOST_KEY_MASK;
    if (!methods.contains(methods_for(kind)) &&
        libssh2_knownhost_checkp(hosts_.get(), host_.c_str(), port_, entry->key, 0,
                                 LIBSSH2_KNOWNHOST_TYPE_PLAIN | LIBSSH2_KNOWNHOST_KEYENC_BASE64 | kind,
                                 nullptr) == LIBSSH2_KNOWNHOST_CHECK_MATCH)
      methods += methods_for(kind);
  }
  for (const int kind :
       {LIBSSH2_KNOWNHOST_KEY_ED25519, LIBSSH2_KNOWNHOST_KEY_ECDSA_256, LIBSSH2_KNOWNHOST_KEY_ECDSA_384,
        LIBSSH2_KNOWNHOST_KEY_ECDSA_521, LIBSSH2_KNOWNHOST_KEY_SSHRSA})
    if (!methods.contains(methods_for(kind))) methods += methods_for(kind);
  methods.pop_back();
  libssh2_session_method_pref(session_, LIBSSH2_METHOD_HOSTKEY, methods.c_str());
}

void KnownHosts::require_known(const std::string& server) const {
  std::size_t size = 0;
  const char* key = libssh2_session_hostkey(session_, &size, nullptr);
  const int found =
      libssh2_knownhost_checkp(hosts_.get(), host_.c_str(), port_, key, size,
                               LIBSSH2_KNOWNHOST_TYPE_PLAIN | LIBSSH2_KNOWNHOST_KEYENC_RAW, nullptr);
  if (found == LIBSSH2_KNOWNHOST_CHECK_MATCH) return;
  const bool is_known = found == LIBSSH2_KNOWNHOST_CHECK_MISMATCH;
  const std::string file = shell_word(file_);
  throw Error(
      ErrorKind::usage,
      fmt::format("the server's host key, {}, {} {}", ssh_fingerprint({key, size}),
                  is_known ? "has changed from the one in" : "is unknown, as it is not in", file_),
      {server},
      fmt::format(
          "ask the server's owner whether this is its key, and only then: {}ssh-keyscan -p {} {} >> {}",
          is_known ? fmt::format("ssh-keygen -f {} -R {} && ", file,
                                 shell_word(port_ == 22 ? host_ : fmt::format("[{}]:{}", host_, port_)))
                   : "",
          port_, host_, file));
}

}  // namespace elek
