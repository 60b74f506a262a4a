#pragma once

#include "read/reader.h"

namespace elek {

// For a file that is not what it was taken for: throws an Error of kind `input` that says what it is, if its
// first bytes tell. `start` has been inflated and decoded, and `taken_for` is a format.
void refuse_other_content(std::string_view start, std::string_view taken_for, const ReadRequest& request);

// Its first 64 KB, inflated but not decoded.
std::string start_of(const ReadRequest& request);
// Whether text that starts so is plainly UTF-8, and this other encoding would garble it without an error.
bool would_garble(std::string_view start, const std::string& encoding);
// Whether its lines are padded with spaces, and no delimiter splits them.
bool seems_of_fixed_width(std::string_view start);
bool is_a_web_page(std::string_view start);

// Throws if the file is plainly UTF-8, and the source's encoding would garble it without an error.
void refuse_needless_encoding(const ReadRequest& request);

// Its first line ends in the header of the file within, so that some columns are found.
bool is_tar_archive(std::string_view start);

}  // namespace elek
