#include "cli/json_log.h"

#include <cstdio>

#include "results/notices.h"

namespace elek::cli {

void JsonLog::notice(const Notice& notice) { std::fputs((api::to_json(notice) + '\n').c_str(), stderr); }

void JsonLog::finish(const Report& report) {
  using Level = Notice::Level;
  for (const std::string& warning : report.warnings) notice({Level::warning, "warning", warning});
  for (const TableReport& table : report.tables) {
    for (const RuleNote& note : table.not_enforced)
      notice({Level::warning,
              "not_enforced",
              note.place.prefix(note.how),
              {{"table", table.name}, {"column", note.column}, {"rule", note.rule}}});
    for (const Hold& hold : table.holds) notice(notice_of(table.name, hold));
    for (const TableReport& source : table.sources())
      if (source.error)
        notice({Level::error,
                "error",
                source.error->describe(),
                {{"table", table.name}, {"source", table.name_of(source)}}});
    notice(notice_of(table, "totals"));
  }
  for (const CheckResult& check : report.checks)
    if (check.objects()) notice(notice_of(check));
  if (report.error) notice({Level::error, "error", report.error->describe()});
  notice({Level::info, "finished", "finished", {{"milliseconds", (steady_now() - started_) / 1000}}});
}

}  // namespace elek::cli
