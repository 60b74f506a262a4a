#include "read/csv/simd.h"

// Highway compiles this file once for each family of processors.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "read/csv/simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elek::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::CappedTag<std::int8_t, 64>;

// One bit for each of the 64 bytes at `block` that passes `test`.
template <typename Test>
HWY_INLINE std::uint64_t bits_where(const char* block, Test test) {
  const Bytes tag;
  std::uint64_t bits = 0;
  for (std::size_t lane = 0; lane < 64; lane += hn::Lanes(tag))
    bits |= hn::BitsFromMask(tag, test(hn::LoadU(tag, reinterpret_cast<const std::int8_t*>(block) + lane)))
            << lane;
  return bits;
}

HWY_INLINE std::uint64_t bits_of(const char* block, char wanted) {
  return bits_where(block, [wanted](auto bytes) HWY_ATTR {
    return hn::Eq(bytes, hn::Set(Bytes(), static_cast<std::int8_t>(wanted)));
  });
}

HWY_INLINE std::uint64_t first_bits(std::size_t count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

Oddities mark_csv(std::string_view text, char delimiter, std::uint64_t* marks) {
  std::uint64_t non_ascii = 0;
  std::uint64_t nul = 0;
  for (std::size_t at = 0; at <= text.size(); at += 64) {
    const char* block = text.begin() + at;
    const std::uint64_t valid = first_bits(text.size() - at);
    non_ascii |= valid & bits_where(block, [](auto bytes) HWY_ATTR { return hn::IsNegative(bytes); });
    nul |= valid & bits_of(block, '\0');
    marks[at / 64] = valid & (bits_of(block, delimiter) | bits_of(block, '"') | bits_of(block, '\n') |
                              bits_of(block, '\r'));
  }
  return {non_ascii != 0, nul != 0};
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  std::uint64_t after_return = 0;
  for (std::size_t at = 0; at < text.size(); at += 64) {
    const std::uint64_t returns = bits_of(text.begin() + at, '\r');
    const std::uint64_t feeds = bits_of(text.begin() + at, '\n') & ~((returns << 1U) | after_return);
    count += hwy::PopCount((returns | feeds) & first_bits(text.size() - at));
    after_return = returns >> 63U;
  }
  return count;
}

}  // namespace
}  // namespace elek::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elek::simd {

HWY_EXPORT(mark_csv);
HWY_EXPORT(count_line_ends);

Oddities mark_csv(std::string_view text, char delimiter, std::uint64_t* marks) {
  return HWY_DYNAMIC_DISPATCH(mark_csv)(text, delimiter, marks);
}

std::size_t count_line_ends(std::string_view text) { return HWY_DYNAMIC_DISPATCH(count_line_ends)(text); }

}  // namespace elek::simd
#endif
