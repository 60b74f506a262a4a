#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/time/calendar.h"

namespace elek {

// It only views its bytes.
struct Message {
  using Bytes = std::optional<std::string_view>;
  using Header = std::pair<std::string_view, Bytes>;

  std::int64_t offset;
  Micros timestamp;
  Bytes key;
  Bytes value;  // a tombstone has none
  std::span<const Header> headers;
  std::int32_t leader_epoch = -1;  // if the broker tells
};

// All that one partition has from the offset `first` up to `next`. Not every offset has a message.
class Messages {
 public:
  explicit Messages(std::int64_t first) : first(first), next(first) {}

  // Copies it.
  void add(const Message& message);

  [[nodiscard]] std::span<const Message> all() const { return messages_; }
  [[nodiscard]] const Message& at(std::int64_t line) const;
  [[nodiscard]] std::size_t memory() const { return memory_; }

  std::int64_t first;
  std::int64_t next;

 private:
  Arena bytes_;
  std::vector<Message> messages_;
  std::vector<std::vector<Message::Header>> headers_;
  std::size_t memory_ = 0;
};

}  // namespace elek
