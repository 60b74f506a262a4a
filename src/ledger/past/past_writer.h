// Writes whole pasts into an empty key log, as when a migration has given their events other keys or types.
#pragma once

#include "ledger/past/past_reader.h"

namespace elek::ledger {

class PastWriter {
 public:
  explicit PastWriter(const Resources& resources) : events_(resources.sixteenths(1)) {}

  // With the id 0 for what came before all writes: an overrule is then the first row, a put an offer.
  void add(std::string_view key, std::int64_t write_id, const Event& event);
  // `last` is an overrule that follows all those writes, and leads from their events to whatever came after.
  // The function may leave an event out.
  void write(KeyLog& log, const Write& last, const std::function<bool(RowPlace)>& is_left_out);

 private:
  struct Label {
    std::int64_t write_id;
    Event::Kind kind;
    RowPlace place;
    Micros arrival;
    bool has_row;
  };

  KeyGroups<Label> events_;
};

}  // namespace elek::ledger
