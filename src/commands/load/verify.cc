#include "commands/load/verify.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {

void verify_tables(Run& run, const std::string& table, bool repairs) {
  Report& report = run.session.report;
  const TableSettings* only = table.empty() ? nullptr : &run.pipeline.table(table);
  Listing totals{"verified", {"table", "rows", "missing", "extra", "different", "in_quarantine", "pending"}};
  Listing examples{"differences", {"table", "difference", "key", "columns"}};
  std::int64_t unexplained = 0;
  for (const LoadedTable& each : run.tables) {
    const std::string& name = each.settings.subject.name;
    const auto found =
        only == nullptr || only == &each.settings ? run.loader_for(each).verify(repairs) : std::nullopt;
    if (!found) continue;
    totals.rows.push_back({name, found->rows, found->missing, found->extra, found->different,
                           found->in_quarantine, found->pending});
    for (const auto& [kind, key, columns] : found->examples)
      examples.rows.push_back({name, kind, Listing::Cell(key, key), Listing::Cell::unless_empty(columns)});
    unexplained += found->unexplained();
    const Counts& counts = report.tables.back().counts;
    const auto object = [&](bool applies, const std::string& why) {
      if (applies) report.warn(fmt::format("{}: {}", name, why));
      report.objects = report.objects || applies;
    };
    object(found->repeated != 0,
           counted(found->repeated, "row of the source has", "rows of the source have") +
               " the key of another, and the table keeps only one; choose a key that is unique there, or set "
               "version");
    object(!found->stopped.empty(),
           fmt::format("the pending changes wait for {}, which is stopped", found->stopped));
    object(counts[Fate::stale] + counts[Fate::conflict] != 0,
           counted(counts[Fate::stale] + counts[Fate::conflict], "row is", "rows are") +
               " not mended, as version or on_change lets the stored one stand");
  }
  if (totals.rows.empty())
    throw Error(ErrorKind::usage,
                only != nullptr ? table + " is not read from a database" : "no table is read from a database",
                {}, "for files, a manifest says whether all has come");
  report.listings.insert(report.listings.end(), {totals, examples});
  std::erase_if(report.tables, [](const TableReport& result) {
    return result.batches.committed + result.batches.held == 0;
  });
  if (unexplained == 0) {
    if (!report.objects)
      report.messages.emplace_back(
          "No row differs from its source, other than those in quarantine or pending.");
  } else if (repairs) {
    if (!report.needs_a_person() && !run.dry_run)
      report.messages.emplace_back("These differences are mended.");
    run.publish();
  } else {
    report.objects = true;
    report.advice.push_back(
        {fmt::format("To mend {}", counted(unexplained, "row")),
         fmt::format("verify {}--repair", only != nullptr ? shell_word(table) + ' ' : "")});
  }
}

void warn_of_skipped_changes(const TableSettings& table, Report& report) {
  if (table.source->about().reads_a_slot)
    report.warn(
        fmt::format("{} now differs from its source, and later changes may keep an old large value; "
                    "once the source is right, run elek verify --repair",
                    table.subject.name));
}

}  // namespace elek
