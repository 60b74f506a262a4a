#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

namespace elek {

// Growable bytes that, unlike a string, are not zeroed first and may be read a little past their
// end, as vector instructions do.
class Buffer {
 public:
  static constexpr std::size_t padding = 64;

  [[nodiscard]] char* data() { return bytes_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view view() const { return {bytes_.get(), size_}; }

  // Makes room for `count` more bytes and returns where they go; `grow_to` then says where they end.
  char* room(std::size_t count) {
    if (size_ + count > capacity_ || !bytes_) [[unlikely]]
      reallocate(std::max(size_ + count, capacity_ + (capacity_ / 2)));
    return bytes_.get() + size_;
  }
  void grow_to(const char* end) { size_ = static_cast<std::size_t>(end - bytes_.get()); }
  void append(std::string_view bytes) { grow_to(std::ranges::copy(bytes, room(bytes.size())).out); }
  void truncate(std::size_t size) { size_ = size; }
  void clear() { size_ = 0; }

 private:
  void reallocate(std::size_t capacity);

  std::unique_ptr<char[]> bytes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// Holds texts at fixed addresses until it is cleared.
class Arena {
 public:
  char* allocate(std::size_t size);
  // The copy may be read eight bytes past its end.
  std::string_view keep(std::string_view text) {
    char* copy = allocate(text.size());
    std::ranges::copy(text, copy);
    return {copy, text.size()};
  }
  void clear();

 private:
  std::vector<std::unique_ptr<char[]>> blocks_;
  char* next_ = nullptr;
  std::size_t left_ = 0;
};

template <typename T>
  requires std::is_trivially_copyable_v<T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename T>
  requires std::is_trivially_copyable_v<T>
char* store(char* out, const T& value) {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

}  // namespace elek
