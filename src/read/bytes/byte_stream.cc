#include "read/bytes/byte_stream.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"
#include "read/bytes/compression.h"
#include "read/bytes/expansion.h"

namespace elek {
namespace {

class FileStream final : public ByteStream {
 public:
  explicit FileStream(const File& file) : file_(file) {}

  std::size_t read(std::span<char> out) override {
    const std::size_t count = file_.read(offset_, out);
    offset_ += count;
    return count;
  }
  [[nodiscard]] std::uint64_t position() const override { return offset_; }

 private:
  const File& file_;
  std::uint64_t offset_ = 0;
};

// A stream that transforms another.
class Filter : public ByteStream {
 public:
  explicit Filter(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}
  [[nodiscard]] std::uint64_t position() const final { return source_->position(); }

 protected:
  std::span<char>& input() { return input_; }

  // Adds to the input that is left. False at the end of the source.
  bool refill() {
    const std::size_t kept = input_.size();
    std::ranges::copy(input_, block_.begin());
    const std::size_t count = source_->read(std::span(block_).subspan(kept));
    input_ = std::span(block_).first(kept + count);
    return count != 0;
  }

 private:
  std::unique_ptr<ByteStream> source_;
  std::array<char, 64 * kibibyte> block_{};
  std::span<char> input_;
};

class Inflater final : public Filter {
 public:
  Inflater(const File& file, Codec codec, const Resources& resources)
      : Filter(std::make_unique<FileStream>(file)),
        codec_(codec),
        expansion_(file),
        window_bytes_max_(resources.memory / 2) {}

  std::size_t read(std::span<char> out) override {
    for (;;) {
      const bool more = !input().empty() || refill();
      if (!member_ && !more) return 0;
      if (!member_ && input()[0] == '\0') {  // tapes and block devices pad with zeros
        input() = {std::ranges::find_if(input(), [](char byte) { return byte != '\0'; }), input().end()};
        continue;
      }
      if (!member_) member_ = open_decompressor(codec_);
      const Decompressor::Step step = member_->step({input().data(), input().size()}, out);
      if (step.fault != nullptr) throw damaged(fmt::format("corrupt ({})", step.fault));
      input() = input().subspan(step.read);
      expansion_.add(step.written);
      member_bytes_ += step.written;
      if (member_bytes_ > window_bytes_max_ && member_->window_bytes() > window_bytes_max_)
        throw needs_more_memory();
      if (step.finished) {
        member_.reset();
        member_bytes_ = 0;
      }
      if (step.written > 0) return step.written;
      if (!more && member_) throw damaged("cut short");
    }
  }

 private:
  [[nodiscard]] Error damaged(std::string_view how) const {
    return {
        ErrorKind::input, fmt::format("the {} data is {}", name_of(codec_), how), {}, "have it sent again"};
  }

  [[nodiscard]] Error needs_more_memory() const {
    const std::uint64_t megabytes = (member_->window_bytes() / mebibyte) + 1;
    return {ErrorKind::input,
            fmt::format("the {} data takes up to {} MB to unpack, which is more than half of --memory",
                        name_of(codec_), megabytes),
            {},
            fmt::format("run with --memory {}MB, or unpack it", 2 * megabytes),
            Fault::past_a_limit};
  }

  Codec codec_;
  Expansion expansion_;
  std::uint64_t window_bytes_max_;
  std::uint64_t member_bytes_ = 0;
  std::unique_ptr<Decompressor> member_;  // null between two
};

std::string bare_name(const std::string& encoding) {
  return replace_all(replace_all(to_lower(encoding), "-", ""), "_", "");
}

using Conversion = std::unique_ptr<void, int (*)(iconv_t)>;

Conversion open_conversion(const std::string& encoding) {
  // As Python and Java spell them, too.
  constexpr std::array<std::pair<std::string_view, const char*>, 10> other_names{{{"latin1", "latin1"},
                                                                                  {"utf16", "utf-16"},
                                                                                  {"utf16le", "utf-16le"},
                                                                                  {"utf16be", "utf-16be"},
                                                                                  {"utf32", "utf-32"},
                                                                                  {"utf32le", "utf-32le"},
                                                                                  {"utf32be", "utf-32be"},
                                                                                  {"shiftjis", "shift_jis"},
                                                                                  {"iso88591", "latin1"},
                                                                                  {"eucjp", "euc-jp"}}};
  const char* name = encoding.c_str();
  for (const auto& [other, known] : other_names)
    if (bare_name(encoding) == other) name = known;
  // After a slash, iconv takes orders to drop or replace what it cannot convert.
  iconv_t conversion = encoding.contains('/') ? nullptr : iconv_open("UTF-8", name);
  return {reinterpret_cast<std::intptr_t>(conversion) == -1 ? nullptr : conversion, iconv_close};
}

class Decoder final : public Filter {
 public:
  Decoder(std::unique_ptr<ByteStream> source, const std::string& encoding)
      : Filter(std::move(source)), encoding_(encoding), conversion_(open_conversion(encoding)) {
    invariant(conversion_ != nullptr, "the encoding was checked");
  }

  std::size_t read(std::span<char> out) override {
    for (bool more = true;; more = refill()) {
      char* from = input().data();
      std::size_t from_left = input().size();
      char* to = out.data();
      std::size_t to_left = out.size();
      // Without input, this call gives up a character that was held back for a following accent.
      const bool failed = (!more || from_left != 0) &&
                          iconv(conversion_.get(), more ? &from : nullptr, &from_left, &to, &to_left) ==
                              static_cast<std::size_t>(-1);
      const bool invalid = (failed && errno == EILSEQ) || (!more && from_left != 0);
      converted_ += input().size() - from_left;
      input() = input().last(from_left);
      if (to != out.data()) return out.size() - to_left;
      if (invalid)
        throw Error(ErrorKind::input,
                    fmt::format("byte {} is not valid {}", grouped(static_cast<std::int64_t>(converted_ + 1)),
                                encoding_),
                    {}, "check the source's encoding");
      if (!more) return 0;
    }
  }

 private:
  std::string encoding_;
  Conversion conversion_;
  std::uint64_t converted_ = 0;
};

std::optional<Codec> compression_of(const File& file) {
  std::array<char, 10> bytes{};
  const std::string_view start(bytes.data(), file.read(0, bytes));
  if (start.starts_with("\x1f\x8b")) return Codec::gzip;
  // The second is a skippable frame, with which pzstd begins.
  if (start.starts_with("\x28\xb5\x2f\xfd") ||
      (start.size() > 4 && (start[0] & 0xf0) == 0x50 && start.substr(1, 3) == "\x2a\x4d\x18"))
    return Codec::zstd;
  if (start.starts_with("BZh") && (start.ends_with("1AY&SY") || start.ends_with("\x17rE8P\x90")))
    return Codec::bzip2;
  if (start.starts_with("\xfd"
                        "7zXZ"))
    return Codec::xz;
  return std::nullopt;
}

}  // namespace

std::unique_ptr<ByteStream> open_stream(const File& file, const std::string& encoding,
                                        const Resources& resources) {
  std::unique_ptr<ByteStream> stream = std::make_unique<FileStream>(file);
  if (const auto kind = compression_of(file)) stream = std::make_unique<Inflater>(file, *kind, resources);
  if (!means_utf8(encoding)) stream = std::make_unique<Decoder>(std::move(stream), encoding);
  return stream;
}

bool means_utf8(const std::string& encoding) {
  return encoding.empty() || bare_name(encoding).starts_with("utf8");
}

bool is_compressed(const File& file) { return compression_of(file).has_value(); }

bool is_known_encoding(const std::string& encoding) {
  return means_utf8(encoding) || open_conversion(encoding) != nullptr;
}

std::string digest_of_content(const File& file, const Resources& resources) {
  if (!is_compressed(file)) return digest(file);
  try {
    const auto stream = open_stream(file, "", resources);
    return digest([&](std::span<char> out) { return stream->read(out); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return digest(file);
  }
}

std::string digest_past_header(const File& file) {
  constexpr std::size_t flags_at = 3;
  constexpr std::size_t name_at = 10;
  constexpr char has_only_a_name = 8;
  if (compression_of(file) != Codec::gzip || file.size() <= name_at) return digest(file);
  std::array<char, 4096> bytes{};
  const std::string_view start(bytes.data(), file.read(0, bytes));
  const std::size_t name_end = start.find('\0', name_at);
  const bool has_name = bytes[flags_at] == has_only_a_name && name_end != std::string_view::npos;
  std::uint64_t offset = has_name ? name_end + 1 : name_at;
  return digest([&](std::span<char> out) {
    const std::size_t count = file.read(offset, out);
    offset += count;
    return count;
  });
}

std::string to_utf8(std::string bytes, const std::string& encoding) {
  const Conversion converter = open_conversion(encoding);
  if (means_utf8(encoding) || !converter) return bytes;
  std::string text(4 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  iconv(converter.get(), nullptr, nullptr, &out, &out_left);  // a last character may wait for an accent
  return in_left == 0 ? text.substr(0, text.size() - out_left) : bytes;
}

}  // namespace elek
