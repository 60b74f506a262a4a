#pragma once

#include <functional>

namespace elek {

// A table's source under `--follow`. Any call may throw an outage, and is then simply made again.
class Feed {
 public:
  virtual ~Feed() = default;

  // Looks for news without waiting for them, and returns whether it is time to commit.
  virtual bool gather() = 0;
  virtual void commit() = 0;
  // The result says whether all that the source has now is loaded by then.
  virtual std::function<bool()> mark() = 0;

  bool changed = false;  // set when checks and models may have work to do
};

}  // namespace elek
