#include "read/avro/block_codec.h"

#include <snappy.h>
#include <zlib-ng.h>

#include "base/unicode.h"

namespace elek::avro {

Error damaged_file(const std::string& how) {
  return {ErrorKind::input, "the Avro file is cut short or corrupt: " + how, {}, "have it sent again"};
}

Error huge_block() {
  return {ErrorKind::input, "a block of it is larger than the limit of 64 MB", {}, "write smaller blocks"};
}

BlockCodec::BlockCodec(std::string_view name) : snappy_(name == "snappy") {
  if (name == "deflate") codec_ = Codec::deflate;
  if (name == "zstandard") codec_ = Codec::zstd;
  if (name == "bzip2") codec_ = Codec::bzip2;
  if (name == "xz") codec_ = Codec::xz;
  if (!codec_ && !snappy_ && name != "null")
    throw Error(ErrorKind::input, "elek does not read the Avro codec " + in_quotes(name), {},
                "use deflate, snappy, zstandard, bzip2 or xz");
}

std::string_view BlockCodec::inflate(std::string_view block) {
  out_.clear();
  if (snappy_) return unsnap(block);
  if (!codec_) return block;
  for (const auto stream = open_decompressor(*codec_);;) {
    if (out_.size() > block_bytes_max) throw huge_block();
    constexpr std::size_t piece = 128 * kibibyte;
    char* room = out_.room(piece);
    const Decompressor::Step step = stream->step(block, {room, piece});
    if (step.fault != nullptr) throw damaged_file("a block cannot be decompressed");
    block.remove_prefix(step.read);
    out_.grow_to(room + step.written);
    if (step.finished) return out_.view();
    if (step.read == 0 && step.written == 0) throw damaged_file("a block ends too soon");
  }
}

// Avro puts a checksum after Snappy's bytes.
std::string_view BlockCodec::unsnap(std::string_view block) {
  std::size_t size = 0;
  if (block.size() < 5 || !snappy::GetUncompressedLength(block.begin(), block.size() - 4, &size))
    throw damaged_file("a block ends too soon");
  if (size > block_bytes_max) throw huge_block();
  char* room = out_.room(size);
  if (!snappy::RawUncompress(block.begin(), block.size() - 4, room))
    throw damaged_file("a block cannot be decompressed");
  out_.grow_to(room + size);
  if (zng_crc32_z(0, reinterpret_cast<const std::uint8_t*>(room), size) !=
      std::byteswap(load<std::uint32_t>(block.end() - 4)))
    throw damaged_file("a block's checksum is wrong");
  return out_.view();
}

}  // namespace elek::avro
