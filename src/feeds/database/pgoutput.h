// The messages of PostgreSQL's logical replication, in version 1 of its protocol. They only view their bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time/calendar.h"

namespace elek::database {

struct LogMessage {
  enum class Kind : std::uint8_t {
    other,
    keepalive,
    begin,
    commit,
    relation,
    insert,
    update,
    remove,
    truncate
  };
  struct Cell {
    enum class Kind : std::uint8_t { null, unchanged, text };
    Kind kind;
    std::string_view text;

    bool operator==(const Cell&) const = default;
  };

  // Takes the place of the message before, and keeps its memory. Throws an Error if the bytes end too soon.
  void read(std::string_view bytes);

  Kind kind = Kind::other;
  std::int64_t lsn = 0;  // of a keepalive; at `begin` where the commit starts, and at `commit` where it ends
  Micros time = 0;       // of the commit, at `begin`
  bool wants_reply = false;
  std::vector<std::uint32_t> relations;  // only a truncation may have several
  std::string signature;                 // of a relation's columns
  std::vector<Cell> old_row;             // empty unless the replica identity asks for it
  std::vector<Cell> new_row;
};

// What one column adds to a signature.
std::string column_signature(std::string_view name, std::uint32_t type, std::int32_t modifier);

// Tells the server how far we have read, and how far it may forget. 0 says nothing of the second.
std::string status_message(std::int64_t received, std::int64_t confirmed, bool wants_reply);

// 0/16B3748
std::string lsn_text(std::int64_t lsn);

}  // namespace elek::database
