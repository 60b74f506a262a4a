#include "read/bytes/compression.h"

#include <bzlib.h>
#include <lzma.h>
#include <zlib-ng.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

namespace elek {
namespace {

// The most that zstd --long writes. Only as much of a window as the data fills takes memory.
constexpr int window_bits_max = 31;

// zlib and bzip2 count in 32 bits.
unsigned capped(std::size_t size) { return static_cast<unsigned>(std::min(size, 1UZ << 30U)); }

class ZlibDecompressor final : public Decompressor {
 public:
  explicit ZlibDecompressor(int window_bits) {
    if (zng_inflateInit2(&stream_, window_bits) != Z_OK) throw std::bad_alloc();
  }
  ~ZlibDecompressor() override { zng_inflateEnd(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(in.data());
    stream_.avail_in = capped(in.size());
    stream_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    stream_.avail_out = capped(out.size());
    const int code = zng_inflate(&stream_, Z_NO_FLUSH);
    if (code == Z_MEM_ERROR) throw std::bad_alloc();
    const bool failed = code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR;
    return {capped(in.size()) - stream_.avail_in, capped(out.size()) - stream_.avail_out,
            code == Z_STREAM_END,
            !failed                  ? nullptr
            : stream_.msg != nullptr ? stream_.msg
                                     : zng_zError(code)};
  }

 private:
  zng_stream stream_{};
};

class ZstdDecompressor final : public Decompressor {
 public:
  ZstdDecompressor() {
    if (stream_ == nullptr) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax, window_bits_max);
  }
  ~ZstdDecompressor() override { ZSTD_freeDStream(stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t code = ZSTD_decompressStream(stream_, &to, &from);
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    return {from.pos, to.pos, code == 0, ZSTD_isError(code) != 0 ? ZSTD_getErrorName(code) : nullptr};
  }

  [[nodiscard]] std::uint64_t window_bytes() const override { return ZSTD_sizeof_DStream(stream_); }

 private:
  ZSTD_DStream* stream_ = ZSTD_createDStream();
};

class Bzip2Decompressor final : public Decompressor {
 public:
  Bzip2Decompressor() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Decompressor() override { BZ2_bzDecompressEnd(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    stream_.next_in = const_cast<char*>(in.data());  // it only reads them
    stream_.avail_in = capped(in.size());
    stream_.next_out = out.data();
    stream_.avail_out = capped(out.size());
    const int code = BZ2_bzDecompress(&stream_);
    if (code == BZ_MEM_ERROR) throw std::bad_alloc();
    return {capped(in.size()) - stream_.avail_in, capped(out.size()) - stream_.avail_out,
            code == BZ_STREAM_END, code < 0 ? "a block is damaged" : nullptr};
  }

 private:
  bz_stream stream_{};
};

class XzDecompressor final : public Decompressor {
 public:
  XzDecompressor() {
    if (lzma_stream_decoder(&stream_, std::uint64_t{1} << window_bits_max, 0) != LZMA_OK)
      throw std::bad_alloc();
  }
  ~XzDecompressor() override { lzma_end(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    stream_.avail_out = out.size();
    const lzma_ret code = lzma_code(&stream_, LZMA_RUN);
    if (code == LZMA_MEM_ERROR) throw std::bad_alloc();
    const bool failed = code != LZMA_OK && code != LZMA_STREAM_END && code != LZMA_BUF_ERROR;
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, code == LZMA_STREAM_END,
            failed ? "a block is damaged" : nullptr};
  }

  [[nodiscard]] std::uint64_t window_bytes() const override { return lzma_memusage(&stream_); }

 private:
  lzma_stream stream_{};
};

}  // namespace

std::unique_ptr<Decompressor> open_decompressor(Codec codec) {
  constexpr int window_bits = 15;
  switch (codec) {
    case Codec::gzip: return std::make_unique<ZlibDecompressor>(window_bits + 32);  // with any header
    case Codec::deflate: return std::make_unique<ZlibDecompressor>(-window_bits);   // with none
    case Codec::zstd: return std::make_unique<ZstdDecompressor>();
    case Codec::xz: return std::make_unique<XzDecompressor>();
    case Codec::bzip2: return std::make_unique<Bzip2Decompressor>();
  }
  std::unreachable();
}

std::string_view name_of(Codec codec) {
  return std::array{"gzip", "deflate", "zstd", "bzip2", "xz"}[std::to_underlying(codec)];
}

}  // namespace elek
