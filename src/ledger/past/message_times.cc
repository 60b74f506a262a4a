#include "ledger/past/message_times.h"

#include <algorithm>

#include "ledger/past/log_entry.h"
#include "types/packing.h"

namespace elek::ledger {

void MessageTimes::add(std::int64_t offset, Micros time) {
  if (changes_.empty() || changes_.back().second != time) changes_.emplace_back(offset, time);
}

Micros MessageTimes::at(std::int64_t offset) const {
  if (changes_.empty()) return earliest_moment;
  return std::prev(std::ranges::upper_bound(changes_.begin() + 1, changes_.end(), offset, {},
                                            [](const auto& change) { return change.first; }))
      ->second;
}

void MessageTimes::write(LedgerPort& transaction, std::int64_t batch_id) const {
  Buffer steps;
  std::pair<std::int64_t, Micros> last;
  for (const auto& change : changes_) {
    append_packed(steps, Value::exact(change.first - last.first), Storage::exact);
    append_packed(steps, Value::exact(change.second - last.second), Storage::exact);
    last = change;
  }
  transaction.execute("UPDATE _elek_batches SET times = ? WHERE id = ?",
                      {Blob{compress(steps.view()).view()}, batch_id});
}

MessageTimes MessageTimes::read(LedgerPort& transaction, std::int64_t batch_id) {
  Buffer steps;
  decompress(transaction.text("SELECT times FROM _elek_batches WHERE id = ?", {batch_id}), steps);
  MessageTimes times;
  std::pair<std::int64_t, Micros> last;
  for (const char* next = steps.view().begin(); next != steps.view().end();) {
    last.first += read_number(next);
    last.second += read_number(next);
    times.changes_.push_back(last);
  }
  return times;
}

}  // namespace elek::ledger
