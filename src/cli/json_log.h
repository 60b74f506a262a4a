#pragma once

#include "api/api.h"

namespace elek::cli {

// Standard error as one JSON object a line.
class JsonLog final : public Observer {
 public:
  void notice(const Notice& notice) override;
  // The report's warnings, findings and error, and its totals.
  void finish(const Report& report);

 private:
  Micros started_ = steady_now();
};

}  // namespace elek::cli
