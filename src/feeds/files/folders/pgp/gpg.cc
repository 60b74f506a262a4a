#include "feeds/files/folders/pgp/gpg.h"

#include <cstdlib>

#include "base/append.h"
#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

// An agent also ends by itself once its folder is gone.
constexpr const char* remove_home =
    R"(gpgconf --homedir "$1" --kill all; gpgconf --homedir "$1" --remove-socketdir; command -p rm -rf -- "$1")";

// It gets the private key, so memory is the best place. The name is short, as that of a socket in it must be.
std::string make_home() {
  for (const char* folder : std::array<const char*, 3>{"/dev/shm", std::getenv("TMPDIR"), "/tmp"}) {
    if (folder == nullptr || *folder != '/') continue;
    if (std::string path = std::string(folder) + "/elek-gpg-XXXXXX"; ::mkdtemp(path.data()) != nullptr)
      return path;
  }
  throw Error(ErrorKind::unavailable, "cannot make a folder for gpg", {},
              "point TMPDIR at one that can be written");
}

ChildProcess start_gpg(std::vector<std::string> words, const File& input) {
  try {
    return {std::move(words), "", &input};
  } catch (const Error& error) {
    throw Error(error.kind(), error.what(), error.place(),
                "OpenPGP files need it, so install GnuPG 2.2 or later, and see that gpg is on the PATH");
  }
}

}  // namespace

std::vector<std::vector<std::string>> GpgAnswer::all(std::string_view keyword) const {
  std::vector<std::vector<std::string>> found;
  for (const std::string_view line : split(status, '\n'))
    if (const auto words = split(line, ' '); words.size() > 1 && words[1] == keyword)
      found.emplace_back(words.begin() + 2, words.end());
  return found;
}

bool GpgAnswer::has_error(long code) const {
  constexpr long without_its_source = 0xffff;
  return std::ranges::any_of(all("ERROR"), [&](const std::vector<std::string>& words) {
    return words.size() > 1 && (std::strtol(words[1].c_str(), nullptr, 10) & without_its_source) == code;
  });
}

Gpg::Gpg() : home_(make_home()), cleanup_(remove_home, home_) {
  File::create(home_ + "/gpg-agent.conf", "the settings of gpg's agent").write(0, "disable-scdaemon\n");
}

GpgAnswer Gpg::run(const std::vector<std::string>& arguments, const File& input,
                   const std::function<void(std::string_view)>& take_output) const {
  // Apart from its other messages, which may quote what a sender has written.
  const File status = File::in_memory();
  std::vector<std::string> words{"gpg", "--no-options",  "--homedir",
                                 home_, "--status-file", status.path_for_others()};
  append_all(words, std::array{"--batch", "--no-tty", "--pinentry-mode=loopback", "--disable-dirmngr",
                               "--no-auto-key-retrieve", "--trust-model=always", "--no-random-seed-file",
                               "--no-secmem-warning"});
  append_all(words, arguments);
  ChildProcess child = start_gpg(std::move(words), input);
  std::string block(256 * kibibyte, '\0');
  while (const auto count = child.read(block, second / 10)) {
    if (*count != 0) take_output({block.data(), *count});
    if (status.size() > mebibyte)
      throw Error(ErrorKind::input, "it has more keys or signatures than any sound OpenPGP file");
  }
  if (!child.failure().empty() && !child.failure().starts_with("exited"))
    throw Error(ErrorKind::unavailable, "gpg " + child.failure(), {}, "run again");
  const std::string_view errors = trim(child.last_errors());
  return {status.text(), !child.failure().empty(), printable(errors.substr(errors.rfind('\n') + 1, 200))};
}

}  // namespace elek
