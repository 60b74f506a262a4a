// Knowing OpenPGP by a file's name and first bytes.
#pragma once

#include <string_view>

#include "base/io/file.h"

namespace elek {

bool is_pgp_message(const File& file);
// For a file that is about to be read as it is: throws an Error of kind `input` that names the keys to set.
void refuse_pgp_message(const File& file);
// a.csv for a.csv.pgp, .gpg or .asc.
std::string_view without_pgp_ending(std::string_view name);

}  // namespace elek
