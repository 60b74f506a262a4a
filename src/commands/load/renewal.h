// Tells a run that follows when it has to start anew: a database has other tables or columns, or a table that
// did not fit its store now does.
#pragma once

#include "commands/load/commands.h"

namespace elek {

class Renewal {
 public:
  explicit Renewal(const Reopen& reopen) : reopen_(reopen) {}

  // The pipeline to go on with, if it is time. It asks only now and then.
  std::optional<Pipeline> look(Run& run);
  std::optional<Pipeline> look_at_databases(Run& run);
  // Leaves in the report only what the next run does not find again.
  static void carry_over(const Pipeline& pipeline, Report& report);

 private:
  const Reopen& reopen_;
  Micros looked_at_ = steady_now();
  Micros look_took_ = 0;
  Backoff refits_{2 * second, minute};
};

}  // namespace elek
