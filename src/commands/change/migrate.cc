#include "commands/change/migrate.h"

#include <fmt/format.h>

#include <ranges>
#include "base/unicode.h"
#include "batch/loading/preparation.h"
#include "batch/migration/backfill.h"
#include "batch/migration/migration.h"
#include "commands/run.h"

namespace elek {
namespace {

Renames read_renames(const std::vector<std::string>& words) {
  Renames renames;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos)
      throw Error(ErrorKind::usage, "--rename takes OLD=NEW, not " + in_quotes(word));
    const std::string to = to_lower(word.substr(equals + 1));
    if (std::ranges::contains(std::views::values(renames), to) ||
        !renames.emplace(to_lower(word.substr(0, equals)), to).second)
      throw Error(ErrorKind::usage, "--rename names a column twice, in " + in_quotes(word), {},
                  "give each column one new name");
  }
  return renames;
}

bool is_chosen(const Pipeline& pipeline, const MigrateJob& job, const TableSettings& table) {
  return table.pick == Pick::yes && (job.table.empty() || &pipeline.table(job.table) == &table);
}

void record(Transaction& transaction, std::int64_t table_id, std::int64_t rows, const std::string& what,
            const MigrateJob& job) {
  ledger::record_decision(transaction, ledger::last_committed(transaction, table_id).id, "migrate", rows,
                          job.why.empty() ? what : fmt::format("{} ({})", job.why, what));
}

void add_samples(const std::string& table, std::span<const std::pair<std::string, std::string>> samples,
                 Report& report) {
  auto listing = std::ranges::find(report.listings, "samples", &Listing::name);
  if (listing == report.listings.end())
    listing = report.listings.insert(listing, {"samples", {"table", "before", "after"}});
  for (const auto& [before, after] : samples)
    listing->rows.push_back({table, Listing::Cell(before, before), Listing::Cell(after, after)});
}

void migrate_tables(Transaction& transaction, const Pipeline& pipeline, const MigrateJob& job,
                    Session& session) {
  const Renames asked = read_renames(job.renames);
  Renames unused = asked;
  Listing listing{"migrated", {"table", "rows_rewritten", "quarantined"}};
  std::vector<std::string> messages;
  std::vector<const TableSettings*> answered;
  for (const TableSettings& table : pipeline.tables) {
    MigrationPlan plan =
        is_chosen(pipeline, job, table) ? plan_migration(transaction, table, asked) : MigrationPlan();
    plan.drops_zeros = job.drop_zeros;
    if (!plan.lost.empty()) answered.push_back(&table);
    if (plan.empty() && !plan.lost.empty()) messages.push_back(plan.describe(table) + '.');
    if (plan.empty()) continue;
    std::erase_if(unused, [&](const auto& rename) { return plan.name_for(rename.first) == rename.second; });
    const Migrated done = migrate_table(transaction, table, plan, job.quarantine, session);
    record(transaction, plan.table_id, done.rows, plan.describe(table), job);
    listing.rows.push_back({table.subject.name, done.rows, done.quarantined});
    add_samples(table.subject.name, done.samples, session.report);
    if (done.quarantined != 0 && table.has_children) ledger::note_lost_rows(transaction, plan.table_id, true);
    for (const MigrationPlan::Retyped& each : plan.retyped)
      if (each.column.type.kind == Kind::text)
        session.report.warn(
            fmt::format("{} now has elek's spelling of each value, such as 1.5 or true; a row that is sent "
                        "again with another spelling counts as changed",
                        each.column.name));
    messages.push_back(plan.describe(table) +
                       (done.ends_undo ? ". Its earlier batches can no longer be undone." : "."));
  }
  for (const auto& [from, to] : unused)
    throw Error(ErrorKind::usage,
                fmt::format("no table stores a column {} that has left its contract, with {} in its place",
                            in_quotes(from), in_quotes(to)),
                {}, "rename the column in the contract first");
  for (const TableSettings* table : answered)
    prepare_table(transaction, *table, session, LostColumns::are_gone);
  if (messages.empty() && !job.backfill) messages.emplace_back(all_tables_fit);
  session.report.listings.push_back(std::move(listing));
  session.report.messages = std::move(messages);
}

void backfill_tables(Run& run, const MigrateJob& job) {
  Report& report = run.session.report;
  Listing listing{"backfilled", {"table", "filled", "source_gone", "unmatched"}};
  for (const LoadedTable& table : run.tables) {
    if (!is_chosen(run.pipeline, job, table.settings)) continue;
    const std::string& name = table.settings.subject.name;
    TableReport unused;
    Backfilled done;
    for (const LoadedTable* sender : senders_of(table))
      backfill({*run.store, *sender, run.id, run.session, unused}, done);
    listing.rows.push_back({name, done.filled, done.without_source, done.unmatched});
    if (done.without_source != 0)
      report.warn(fmt::format("{}: left {} unfilled, whose source is gone or has changed", name,
                              counted(done.without_source, "row")));
    if (done.unmatched != 0)
      report.warn(fmt::format("{}: left {} unfilled, whose line the contract now rejects or reads otherwise",
                              name, counted(done.unmatched, "row")));
    if (done.batches_gone != 0)
      report.warn(fmt::format("{}: the history stays unfilled for {} whose source is gone or has changed",
                              name, counted(done.batches_gone, "batch", "batches")));
    add_samples(name, done.samples, report);
    if (!done.ends_undo) continue;
    report.messages.push_back(fmt::format("{}: filled {}. Its earlier batches can no longer be undone.", name,
                                          counted(done.filled, "row")));
    const auto transaction = run.store->write();
    record(*transaction, table.entry.id, done.filled, "backfill", job);
    transaction->commit();
  }
  report.listings.push_back(std::move(listing));
}

}  // namespace

void migrate(const Pipeline& pipeline, const MigrateJob& job, Session& session) {
  std::optional<Run> run;
  const std::vector<Listing> listings = session.report.listings;
  try {
    run.emplace(pipeline, "migrate", job.dry_run, session, FitJob{.first = [&](Transaction& transaction) {
                  session.report.listings = listings;  // it is tried again if the store needs more memory
                  migrate_tables(transaction, pipeline, job, session);
                }});
  } catch (const Error&) {
    session.report.messages.clear();
    std::erase_if(session.report.listings, [](const Listing& listing) {
      return listing.name == "migrated" || listing.name == "samples";
    });
    throw;
  }
  if (job.backfill) backfill_tables(*run, job);
  if (job.then) job.then(*run);
  run->publish();
  run->finish();
}

}  // namespace elek
