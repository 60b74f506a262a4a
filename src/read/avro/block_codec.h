#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/resources.h"
#include "read/bytes/compression.h"

namespace elek::avro {

constexpr std::size_t block_bytes_max = 4 * record_bytes_max;

Error damaged_file(const std::string& how);
Error huge_block();

// Decompresses the blocks of a container file. Faults are Errors of kind `input`.
class BlockCodec {
 public:
  explicit BlockCodec(std::string_view name);

  // Valid until the next call.
  std::string_view inflate(std::string_view block);

 private:
  std::string_view unsnap(std::string_view block);

  bool snappy_;
  std::optional<Codec> codec_;
  Buffer out_;
};

}  // namespace elek::avro
