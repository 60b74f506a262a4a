#include "base/buffer.h"

#include <utility>

namespace elek {

void Buffer::reallocate(std::size_t capacity) {
  auto larger = std::make_unique_for_overwrite<char[]>(capacity + padding);
  std::ranges::copy(view(), larger.get());
  bytes_ = std::move(larger);
  capacity_ = capacity;
}

char* Arena::allocate(std::size_t size) {
  if (size > left_ || next_ == nullptr) {
    left_ = std::max<std::size_t>(size, 32'768);
    next_ = blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(left_ + 8)).get();
  }
  left_ -= size;
  return std::exchange(next_, next_ + size);
}

void Arena::clear() {
  blocks_.clear();
  next_ = nullptr;
  left_ = 0;
}

}  // namespace elek
