#include "commands/init/init.h"

#include <fmt/format.h>

#include <ranges>

#include <fmt/ranges.h>
#include <set>
#include "base/io/output_file.h"
#include "base/text.h"
#include "commands/init/catalogue.h"
#include "commands/init/draft.h"
#include "commands/init/tap_streams.h"
#include "commands/load/commands.h"
#include "commands/open_pipeline.h"
#include "feeds/database/address.h"
#include "feeds/files/folders/named_files.h"

namespace elek {

namespace {

namespace fs = std::filesystem;
void refuse_overwriting(const fs::path& path) {
  if (std::error_code code; fs::exists(fs::symlink_status(path, code)))
    throw Error(ErrorKind::usage, "this file exists, and init never overwrites one", {path.string()},
                "move it away, or name a pipeline in another folder with -f");
}

void list_drafts(const std::vector<Draft>& drafts, const fs::path& folder, Report& report) {
  Listing tables{"drafts", {"table", "contract", "files", "columns", "key"}};
  Listing decisions{"decisions", {"table", "decided", "why"}};
  for (const Draft& draft : drafts) {
    const std::string& table = draft.samples.table;
    tables.rows.push_back(
        {table, (folder / draft.contract_file()).string(), draft.samples.pattern,
         std::ssize(draft.properties),
         draft.key.empty() ? Listing::Cell("(none)", "null") : Listing::Cell(draft.names_of(draft.key))});
    for (const auto& [setting, why] : draft.decisions) decisions.rows.push_back({table, setting, why});
    for (const std::string& doubt : draft.doubts) report.warn(fmt::format("{}: {}", table, doubt));
  }
  report.listings = {std::move(tables), std::move(decisions)};
}

// Loads the samples, and no other file, into a store that is then thrown away.
Report run_on_samples(const std::vector<Draft>& drafts, const fs::path& file, Session& session) {
  Pipeline pipeline = open_pipeline(read_pipeline_document(file), file.parent_path(), "");
  pipeline.store.location.clear();
  Interval samples;
  for (const Draft& draft : drafts)
    samples.names.insert(draft.samples.names.begin(), draft.samples.names.end());
  Report report;
  Session trial{session.resources, session.observer, report};
  run_pipeline(pipeline, samples, false, trial);
  return report;
}

void list_trial(const Report& trial, const std::vector<Draft>& drafts, Report& report) {
  Listing listing{"trial",
                  {"table", "received", "loaded", "updated", "duplicate", "deleted", "rejected", "halted"}};
  for (const auto [result, draft] : std::views::zip(trial.tables, drafts)) {
    const Counts& counts = result.counts;
    const std::string& table = result.name;
    listing.rows.push_back({table, counts.received, counts[Fate::loaded], counts[Fate::updated],
                            counts[Fate::duplicate], counts.deleted, counts.rejected(),
                            counts[Fate::halted]});
    report.messages.push_back(fmt::format("In a trial on {}, elek run left {} in {}.",
                                          counted(std::ssize(draft.samples.files), "sample"),
                                          counted(counts[Fate::loaded] - counts.deleted, "row"), table));
    for (const Hold& hold : result.holds)
      report.warn(fmt::format("{} will be held: {}", hold.batch, hold.message));
    for (const ReasonCount& reason : result.reasons.sorted())
      report.warn(fmt::format("{} will go to quarantine, such as {}", counted(reason.rows, "row"),
                              Place{reason.batch, reason.line}.prefix(reason.example.message)));
    const bool has_lists = std::ranges::any_of(draft.properties, [](const Draft::Property& property) {
      return property.column.type.kind == Kind::json;
    });
    if (has_lists && counts.received == std::ssize(draft.samples.files))
      report.warn(
          table +
          ": each file is taken for one row; if its rows are a list inside it, name that with --root");
  }
  report.listings.push_back(std::move(listing));
  report.warn_of(trial.warnings);
}

std::vector<Draft> draft_from_samples(const InitJob& job, const NamedFiles& files, Session& session) {
  const fs::path folder = job.pipeline.parent_path();
  std::vector<Draft> drafts;
  const Input given = read_input({}, job.source, job.source);
  for (Samples& samples :
       sort_samples(files, job.source, folder, given.read, given.flattener->unnest(), session.resources)) {
    Draft& draft = drafts.emplace_back(draft_table(std::move(samples), job.source, session));
    refuse_overwriting(folder / draft.contract_file());
    draft_merging(draft, session);
  }
  return drafts;
}

}  // namespace

void draft_project(const InitJob& job, Session& session) {
  const fs::path folder = job.pipeline.parent_path();
  refuse_overwriting(job.pipeline);
  const bool is_database = std::ranges::any_of(job.files, database::Address::is_one);
  const bool is_tap = !job.tap.empty();
  const bool has_one_source =
      is_tap ? job.files.empty()
             : job.config.empty() && !job.files.empty() && (!is_database || job.files.size() == 1);
  if (!has_one_source || (is_database || is_tap ? !job.source.entries().empty() : !job.tables.empty()))
    throw Error(ErrorKind::usage,
                "init takes either files, with the flags for reading them, or one database, with --table, or "
                "--tap, with --config and --table");
  std::optional<NamedFiles> files;
  const std::vector<Draft> drafts =
      is_tap        ? draft_from_tap(job, session)
      : is_database ? draft_from_catalogue(job.files[0], job.tables, folder, session)
                    : draft_from_samples(job, files.emplace(job.files, job.source), session);
  for (const Draft& draft : drafts) refuse_overwriting(folder / draft.contract_file());
  if (std::error_code ignored; !folder.empty()) create_directories(folder, ignored);
  for (const Draft& draft : drafts) write_file(folder / draft.contract_file(), contract_yaml(draft));
  write_file(job.pipeline, pipeline_yaml(drafts, job.store.empty() ? "elek.db" : job.store));
  list_drafts(drafts, folder, session.report);
  std::set<std::string> variables;
  for (const Draft& draft : drafts)
    variables.insert(draft.samples.variables.begin(), draft.samples.variables.end());
  if (!variables.empty())
    session.report.warn(
        fmt::format("no secret is written to a file, so set {} for elek run", fmt::join(variables, ", ")));
  if (files && variables.empty())
    list_trial(run_on_samples(drafts, job.pipeline, session), drafts, session.report);
  session.report.messages.push_back(
      fmt::format("Wrote {0}. Review it, then: elek run{1}", job.pipeline.string(),
                  job.pipeline == "elek.yaml" ? "" : " -f " + shell_word(job.pipeline.string())));
}

}  // namespace elek
