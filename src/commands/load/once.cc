#include <algorithm>
#include <ranges>

#include "commands/load/commands.h"
#include "commands/load/side_by_side.h"

namespace elek {

void run_pipeline(const Pipeline& pipeline, const Interval& interval, bool dry_run, Session& session) {
  if (interval.given() && std::ranges::none_of(pipeline.senders(), [](const TableSettings* sender) {
        return sender->source->about().dated;
      }))
    throw Error(ErrorKind::usage,
                "--from and --to pick files by date, but no table's files have {date} in their pattern", {},
                "leave the flags out, or put {date} into the pattern");
  Run run(pipeline, "run", dry_run, session, {.loads = true, .may_rest = !interval.given()});
  load_side_by_side(run, {interval});
  run.publish();
  run.finish(true);
}

}  // namespace elek
