#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/io/file.h"
#include "base/resources.h"

namespace elek {

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Returns 0 only at the end. `out` has room for any one character. Damaged bytes are an Error of
  // kind `input`.
  virtual std::size_t read(std::span<char> out) = 0;
  // How much of the file has been read.
  [[nodiscard]] virtual std::uint64_t position() const = 0;
};

// The file's bytes, inflated if they are gzip, zstd, bzip2 or xz, and converted to UTF-8 if `encoding` names
// another. The file must outlive the stream.
std::unique_ptr<ByteStream> open_stream(const File& file, const std::string& encoding,
                                        const Resources& resources);

bool is_compressed(const File& file);
// The digest that the file would have if it were not compressed.
std::string digest_of_content(const File& file, const Resources& resources);
// Leaves out a gzip header's time and name, which differ each time that the same content is compressed.
std::string digest_past_header(const File& file);
// A whole short text in UTF-8, or as it is if it is not in this encoding.
std::string to_utf8(std::string bytes, const std::string& encoding);
bool means_utf8(const std::string& encoding);
bool is_known_encoding(const std::string& encoding);

}  // namespace elek
