#pragma once

#include "read/reader.h"

namespace elek {

// For a file that is not what it was taken for: throws an Error of kind `input` that says what it is, if its
// first bytes tell. `start` has been inflated and decoded, and `taken_for` is a format.
void refuse_other_content(std::string_view start, std::string_view taken_for, const ReadRequest& request);

// Throws if the file is plainly UTF-8, and the source's encoding would garble it without an error.
void refuse_needless_encoding(const ReadRequest& request);

// Its first line ends in the header of the file within, so that some columns are found.
bool is_tar_archive(std::string_view start);

}  // namespace elek
