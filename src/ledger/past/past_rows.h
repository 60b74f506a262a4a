// The rows that a table had earlier. Unlike past_reader.h, this needs no events, and reads the log only once.
#pragma once

#include "ledger/past/key_log.h"

namespace elek::ledger {

// A state of the table, by the first write that came after it.
constexpr std::int64_t present_state = std::numeric_limits<std::int64_t>::max();

struct StatesRequest {
  std::array<std::int64_t, 2> states;
  bool wants_all = false;  // else keys may be left out that have the same row in both
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress;
};

// Visits a key's row in each of the two states, in the order of the keys. A row is empty if there was none.
void read_states(KeyLog& log, TableReader& rows, const StatesRequest& request,
                 const std::function<void(std::string_view, std::string_view)>& visit);

}  // namespace elek::ledger
