// What `elek why` tells of one key. No value of a private table is in it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/fates.h"

namespace elek {

struct Story {
  // One time that the key came, or went.
  struct Event {
    std::string at;  // in UTC
    std::string sender;
    std::string batch;  // empty for a row that elek did not load
    std::int64_t version = 0;
    std::optional<std::int64_t> line;  // unknown for a row that a snapshot has only repeated
    std::string fate;                  // or "deleted", or "changed" by a migration or a person
    std::string state;                 // of its entry in quarantine, or else of its batch
    std::int64_t entry = 0;
    std::vector<Reason> reasons;
    std::vector<std::string> changed;  // the columns in which it differed from the stored row
    std::string row = "null";          // JSON
    bool is_sure = true;               // else its key cannot be read, and its text has the one that is sought
    std::string says;                  // all that, in words
  };

  std::string table;
  std::string key = "null";  // JSON, like the next
  std::string row = "null";
  std::string summary;
  std::vector<std::pair<std::string, std::string>> values;  // of that row, by column
  std::vector<Event> events;
  std::string since;                // from when on all events are known; empty if all are
  std::vector<std::string> limits;  // of what elek can see
};

}  // namespace elek
