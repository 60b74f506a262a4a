#include "types/packing.h"

namespace elek {

char* pack_wide(char* out, Int128 number) {
  const auto bits = static_cast<UInt128>(number);
  const auto size = static_cast<unsigned>(std::bit_width(number < 0 ? ~bits : bits) + 7) / 8;
  *out++ = static_cast<char>(number < 0 ? 0x7f - size : 0x80 + size);
  for (unsigned left = size; left > 0; --left) *out++ = static_cast<char>(bits >> (8 * (left - 1)));
  return out;
}

const char* unpack_wide(const char* in, Value& value) {
  const auto tag = static_cast<unsigned char>(*in++);
  const bool negative = tag < 0x80;
  UInt128 bits = negative ? ~UInt128{0} : 0;
  for (unsigned left = negative ? 0x7fU - tag : tag - 0x80U; left > 0; --left)
    bits = (bits << 8U) | static_cast<unsigned char>(*in++);
  value = Value::exact(static_cast<Int128>(bits));
  return in;
}

}  // namespace elek
