#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/time/calendar.h"
#include "store/store.h"

namespace elek::ledger {

// When each row of a range or an extract was sent, which orders it against those of other partitions and
// senders.
class MessageTimes {
 public:
  // Offsets must rise.
  void add(std::int64_t offset, Micros time);
  // An offset past the last, as in a range that pruning has joined to others, has the last one's time.
  [[nodiscard]] Micros at(std::int64_t offset) const;

  void write(LedgerPort& transaction, std::int64_t batch_id) const;
  static MessageTimes read(LedgerPort& transaction, std::int64_t batch_id);

 private:
  std::vector<std::pair<std::int64_t, Micros>> changes_;  // the time from each offset on
};

}  // namespace elek::ledger
