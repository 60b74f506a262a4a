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

  // False unless that is certain. Places are those of one server, so the other members must not disagree.
  [[nodiscard]] bool is_before(const LogPosition& other) const;
  // Whether both are known to be of different rows of the source, which have had one key of the table.
  [[nodiscard]] bool is_of_another_row(const LogPosition& other) const;
  // Like `is_before`, but between two servers it goes by their clocks, however close.
  [[nodiscard]] bool seems_before(const LogPosition& other) const;
  // Whether both may be of one table of the source. A topic can have several, such as partitions or shards.
  [[nodiscard]] bool shares_table(const LogPosition& other) const {
    return table.empty() || other.table.empty() || table == other.table;
  }

  std::string log;     // empty if the connector is not known
  std::string commit;  // for a log that is not in the order of commits, if the event says
  std::string place;
  bool is_snapshot = false;
  bool was_followed_by_stale = false;  // as the ledger has it: the key's last event came too late
  // Each of these is empty if it is not known.
  std::string time;         // of the change in the source, in milliseconds
  std::string server;       // on which MySQL first wrote it
  std::string transaction;  // its number there
  std::string table;
  std::string row;  // NAMES:VALUES of its primary key in the source, if that is not the table's key
};

}  // namespace elek::debezium
