#include "feeds/kafka/messages.h"

#include "base/error.h"
#include "types/line.h"

namespace elek {

void Messages::add(const Message& message) {
  const auto keep = [&](std::string_view bytes) {
    memory_ += bytes.size();
    return bytes_.keep(bytes);
  };
  Message& copy = messages_.emplace_back(message.offset, message.timestamp, message.key.transform(keep),
                                         message.value.transform(keep));
  copy.leader_epoch = message.leader_epoch;
  memory_ += sizeof(Message) + message.headers.size_bytes();
  next = message.offset + 1;
  if (message.headers.empty()) return;
  auto& headers = headers_.emplace_back();
  for (const auto& [name, value] : message.headers) headers.emplace_back(keep(name), value.transform(keep));
  copy.headers = headers;
}

const Message& Messages::at(std::int64_t line) const {
  const std::int64_t offset = record_line(line);
  const auto found = std::ranges::lower_bound(messages_, offset, {}, &Message::offset);
  invariant(found != messages_.end() && found->offset == offset, "each row of a stream has its message");
  return *found;
}

}  // namespace elek
