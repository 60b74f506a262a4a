// A key's versions are the fold's states, had each event come on time. So the order of loading, and what was
// undone or mended, cannot matter. The last state is always the table's row.
#pragma once

#include "merge/fold.h"

namespace elek {

struct Version {
  StoredRow row;
  Micros from;
  std::optional<Micros> to;
};

class History {
 public:
  // The history was turned on at the write `since`. It starts with the row that was stored then.
  History(const Fold& fold, const std::optional<Window>& window, std::int64_t since)
      : fold_(fold), window_(window), since_(since) {}

  [[nodiscard]] std::vector<Version> versions_of(Past& past) const;

  // The quick way, for one write's events after the row `before`. Whether they come after all others of their
  // key, so that it is enough to `add` a state for each that writes.
  [[nodiscard]] bool come_last(std::optional<StoredRow> before, std::span<const Event> events) const;
  // `row` is empty for a deletion. `batch` has brought the state about.
  void add(std::vector<Version>& versions, std::string_view key, const StoredRow& row, std::int64_t batch,
           Micros arrival) const;

 private:
  // Whether each state follows the last one in time, whatever its version says.
  [[nodiscard]] bool is_in_order(std::int64_t batch) const;
  [[nodiscard]] bool mends(const Event& event) const;
  // The events that the table has taken. A rejected line stands for the row that it has left in place.
  [[nodiscard]] std::vector<Event> accepted(Past& past, Write& before_all) const;
  void put_on_time(std::vector<Event>& events) const;
  void put_senders_on_time(std::vector<Event>& events) const;
  void sort_by_time(std::vector<Event>& events) const;

  const Fold& fold_;
  const std::optional<Window>& window_;
  std::int64_t since_;
};

}  // namespace elek
