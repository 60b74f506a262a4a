#pragma once

#include <span>
#include <string>

#include "read/json/json_members.h"

namespace elek::debezium {

// Where an event stands in the log of its source. Its parts sort as text.
struct LogPosition {
  // From the members of the event's `source`. `topic_id` tells apart logs that have started anew.
  static LogPosition of(std::span<const JsonMember> source, bool is_snapshot, std::string_view topic_id);
  static LogPosition from_text(std::string_view text);
  [[nodiscard]] std::string text() const;

  // False unless that is certain.
  [[nodiscard]] bool is_before(const LogPosition& other) const;

  std::string log;     // empty if the connector is not known
  std::string commit;  // for a log that is not in the order of commits, if the event says
  std::string place;
  bool is_snapshot = false;
  bool was_followed_by_stale = false;  // as the ledger has it: the key's last event came too late
};

}  // namespace elek::debezium
