#include <algorithm>
#include <ranges>

#include "load/table_loader.h"
#include "publish/publish.h"
#include "run/commands.h"
#include "stream/topic_loader.h"

namespace elek {

void run_pipeline(const Pipeline& pipeline, const Interval& interval, bool dry_run, Session& session) {
  if (interval.given() &&
      std::ranges::none_of(pipeline.tables, [](const TableSettings& table) { return table.files.dated; }))
    throw Error(ErrorKind::usage,
                "--from and --to pick files by date, but no table's files have {date} in their pattern");
  Run run(pipeline, "run", dry_run, session);
  for (const LoadedTable& table : run.tables) run.report_on(table);
  // Children note their ends first, so that their parents' ends cover all that they refer to.
  std::map<const LoadedTable*, TopicLoader> topics;
  for (const auto [table, result] : std::views::reverse(std::views::zip(run.tables, session.report.tables)))
    if (table.settings.topic)
      topics.try_emplace(&table, run.into(table), pipeline.pace, 1, result).first->second.connect();
  for (const auto [table, result] : std::views::zip(run.tables, session.report.tables)) {
    if (!table.settings.topic) {
      load_files(run.into(table), interval, result);
    } else {
      topics.at(&table).load_to_end(!dry_run);
    }
  }
  publish(*run.store, pipeline, run.id, session.report);
  run.finish();
}

}  // namespace elek
