// Values as bytes. Equal values give equal bytes, and bytes sort as their values do, nulls first.
// So a row's key is sorted, hashed and compared as one string, whatever its columns are.
//
//   null    00
//   exact   80+n, or 7F-n if negative, then the n significant bytes, big-endian
//   real    01, then the eight bytes with the sign flipped (all bits if negative)
//   text    01, the text, 00   (the row judge lets no NUL through)
//
// Packing may write, and unpacking read, up to eight bytes past a value's end.
#pragma once

#include <bit>
#include <cstring>

#include "base/buffer.h"
#include "types/value.h"

namespace elek {

// The most that a value takes, with its overrun, beside the bytes of its text.
constexpr std::size_t packed_overhead_max = 17;

char* pack_wide(char* out, Int128 number);
const char* unpack_wide(const char* in, Value& value);

inline char* pack_exact(char* out, Int128 number) {
  const auto small = static_cast<std::int64_t>(number);
  if (small != number) [[unlikely]]
    return pack_wide(out, number);
  const auto bits = static_cast<std::uint64_t>(small);
  const auto size = static_cast<unsigned>(std::bit_width(small < 0 ? ~bits : bits) + 7) / 8;
  *out++ = static_cast<char>(small < 0 ? 0x7f - size : 0x80 + size);
  store(out, std::byteswap(bits << ((64 - (8 * size)) % 64)));
  return out + size;
}

inline char* pack(char* out, Value value, Storage storage) {
  if (value.is_null()) return store(out, '\0');
  if (storage == Storage::exact) return pack_exact(out, value.exact());
  *out++ = 1;
  if (storage == Storage::real) {
    const auto bits = std::bit_cast<std::uint64_t>(value.real() + 0.0);  // -0 is 0
    return store(out, std::byteswap(value.real() < 0 ? ~bits : bits | (1ULL << 63U)));
  }
  return store(std::ranges::copy(value.text(), out).out, '\0');
}

inline void append_packed(Buffer& buffer, Value value, Storage storage) {
  const std::size_t text = storage == Storage::text && !value.is_null() ? value.text().size() : 0;
  buffer.grow_to(pack(buffer.room(packed_overhead_max + text), value, storage));
}

// Text comes back as a view of the packed bytes.
inline const char* unpack(const char* in, Storage storage, Value& value) {
  const auto tag = static_cast<unsigned char>(*in++);
  if (tag == 0) {
    value = {};
    return in;
  }
  if (storage == Storage::text) {
    value = Value::text(in);
    return in + value.text().size() + 1;
  }
  const std::uint64_t bits = std::byteswap(load<std::uint64_t>(in));
  if (storage == Storage::real) {
    value = Value::real(std::bit_cast<double>(bits >> 63U != 0 ? bits ^ (1ULL << 63U) : ~bits));
    return in + sizeof bits;
  }
  const bool negative = tag < 0x80;
  const unsigned size = negative ? 0x7fU - tag : tag - 0x80U;
  if (size > 8) [[unlikely]]
    return unpack_wide(in - 1, value);
  const std::uint64_t magnitude = size == 0 ? 0 : (negative ? ~bits : bits) >> (64 - (8 * size));
  value = Value::exact(negative ? -1 - Int128{magnitude} : Int128{magnitude});
  return in + size;
}

}  // namespace elek
