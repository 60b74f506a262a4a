#pragma once

#include <span>

#include "batch/profile/profile.h"
#include "batch/writing/source.h"
#include "feeds/kafka/message_reader.h"

namespace elek {

// Whether a topic's keys are the table's. Only then can a tombstone say which row to delete.
struct KeyEvidence {
  // Compares the keys of a few messages with their rows'.
  static KeyEvidence in(std::span<const Message> messages, MessageDecoder& decoder, const Destination& to);

  void add_to(Profile::Topic& topic) const;
  static TopicKeys verdict(const Profile::Topic& topic);

  std::int64_t alike = 0;
  std::int64_t unlike = 0;
};

}  // namespace elek
