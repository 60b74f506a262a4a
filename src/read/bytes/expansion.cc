#include "read/bytes/expansion.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace elek {

Expansion::Expansion(const File& file, std::uint64_t times)
    : times_(times),
      allowed_(file.expansion_allowed != 0 ? file.expansion_allowed * (times / times_allowed)
                                           : std::max(bytes_allowed, times * file.size())) {}

void Expansion::add(std::uint64_t bytes) {
  if (bytes <= allowed_ && bytes_.fetch_add(bytes) + bytes <= allowed_) return;
  throw Error(
      ErrorKind::input,
      fmt::format("it would expand past the limit, which is {} MB or {} times the size that it came in",
                  bytes_allowed / mebibyte, grouped(static_cast<std::int64_t>(times_))),
      {}, "if it is sound, give the source a max_size that it fits into, such as 20GB", Fault::past_a_limit);
}

}  // namespace elek
