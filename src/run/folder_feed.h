#pragma once

#include "base/backoff.h"
#include "load/batch_writer.h"
#include "stream/feed.h"

namespace elek {

// Follows a table's files. It goes to the store only when the folder looks different, or something waits.
class FolderFeed final : public Feed {
 public:
  FolderFeed(Destination to, const Pace& pace, TableReport& result)
      : to_(to), result_(result), polls_(pace.poll_every, pace.poll_every) {}

  bool gather() override;
  void commit() override;
  std::function<bool()> mark() override;

 private:
  Destination to_;
  TableReport& result_;
  Backoff polls_;
  Backoff retries_{2 * second, 5 * minute};  // of what is held or unverified, and of `lookback`
  std::uint64_t looks_ = 0;
  bool due_ = true;
  std::int64_t passes_ = 0;
};

}  // namespace elek
