#include "commands/init/init.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "base/append.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/draft/draft_yaml.h"
#include "commands/init/draft/trial.h"
#include "commands/init/files/file_draft.h"
#include "commands/init/files/merging.h"
#include "commands/init/files/sorting.h"
#include "commands/init/sources/catalogue.h"
#include "commands/init/sources/tap_streams.h"
#include "feeds/database/address.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

void refuse_overwriting(const fs::path& path, const char* hint) {
  if (std::error_code code; fs::exists(fs::symlink_status(path, code)))
    throw Error(ErrorKind::usage, "this file exists, and init never overwrites one", {path.string()}, hint);
}

void refuse_overwriting_contract(const fs::path& folder, const Draft& draft) {
  refuse_overwriting(folder / draft.contract_file(),
                     "move it away, or name a pipeline in another folder with -f");
}

void refuse_mixed_flags(const InitJob& job, bool is_database) {
  const bool is_tap = !job.tap.empty();
  const bool has_one_source =
      is_tap ? job.files.empty()
             : job.config.empty() && !job.files.empty() && (!is_database || job.files.size() == 1);
  if (!has_one_source || (is_database || is_tap ? !job.source.entries().empty() : !job.tables.empty()))
    throw Error(ErrorKind::usage,
                "init takes either files, with the flags for reading them, or one database, with --table, or "
                "--tap, with --config and --table");
  if (job.adds && !job.store.empty())
    throw Error(ErrorKind::usage, "a table that is added goes into the pipeline's own store", {"--store"},
                "leave that flag out");
}

// No contract has named the columns yet.
Input read_given(const Setting& source) {
  Setting others(Setting::Shape::map, source.place());
  for (const Setting& entry : source.entries())
    if (entry.name() != "null_values") others.add(entry);
  Input given = read_input({}, others, others);
  if (const Setting* nulls = source.find("null_values"))
    given.spelling.null_values = read_null_values(*nulls, nullptr);
  return given;
}

std::vector<Draft> draft_from_samples(const InitJob& job, const NamedFiles& files, const KnownPipeline& known,
                                      Session& session) {
  const fs::path folder = job.pipeline.parent_path();
  const Input given = read_given(job.source);
  std::vector<Draft> drafts;
  for (Samples& samples : sort_samples(files, job.source, given, folder, session.resources)) {
    if (const auto table = known.table_of_files(samples)) {
      session.report.warn(fmt::format(
          "left out {}, which {} reads already; if it is another table, narrow that one's pattern",
          printable(samples.files[0]), *table));
      continue;
    }
    known.refuse_overlap(samples);
    // Another part of a file that a table reads already is better named after that part.
    const ReadOptions& part = samples.options;
    if (known.has_name(samples.table))
      samples.table =
          plain_name(fmt::format("{} {} {} {}", samples.table, part.sheet, part.root, samples.unnest));
    samples.table = free_table_name(samples.table, drafts, known);
    refuse_overwriting_contract(folder, {samples});
    Draft& draft =
        drafts.emplace_back(draft_from_files(samples, job.source, given.spelling, job.is_tight, session));
    draft_merging(draft, job.merging, session);
    draft.is_tight = job.is_tight;
  }
  for (const std::string& name : std::views::keys(given.spelling.null_values.by_column))
    if (!drafts.empty() &&
        std::ranges::none_of(drafts, [&](const Draft& draft) { return draft.find(name).has_value(); }))
      job.source.at("null_values").fail("the samples have no column " + in_quotes(name));
  return drafts;
}

void explain_rules(Draft& draft) {
  std::vector<std::size_t> personal;
  for (const auto [index, property] : std::views::enumerate(draft.properties)) {
    if (property.column.is_secret()) personal.push_back(static_cast<std::size_t>(index));
    if (!property.words.empty() && !std::ranges::contains(draft.key, index))
      draft.decisions.emplace_back(
          fmt::format("{}: one of {}", property.column.name, counted(std::ssize(property.words), "value")),
          draft.is_tight ? "any other will be quarantined" : "any other will load, with a warning");
  }
  if (!personal.empty())
    draft.doubts.push_back(
        fmt::format("{} {} like personal data, which is masked in messages; protect can hash or drop it, "
                    "from the first run on",
                    draft.names_of(personal), personal.size() == 1 ? "looks" : "look"));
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

// The pipeline's folder, without which its relative paths lead nowhere. What is left empty of it goes again.
class NewFolders {
 public:
  explicit NewFolders(const fs::path& folder) {
    std::error_code ignored;
    for (fs::path each = folder; each.has_filename() && !fs::exists(each, ignored); each = each.parent_path())
      made_.push_back(each);
    if (!made_.empty()) fs::create_directories(folder, ignored);
  }
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders() {
    std::error_code ignored;
    for (const fs::path& each : made_) fs::remove(each, ignored);
  }

 private:
  std::vector<fs::path> made_;
};

// The pipeline comes last, so that it never names a contract that is not there.
void write_project(const InitJob& job, const std::vector<Draft>& drafts, const std::string& pipeline) {
  const fs::path folder = job.pipeline.parent_path();
  for (const Draft& draft : drafts) write_file(folder / draft.contract_file(), contract_yaml(draft));
  write_file(job.adds ? fs::canonical(job.pipeline) : job.pipeline, pipeline);
}

}  // namespace

void draft_project(const InitJob& job, Session& session) {
  const fs::path folder = job.pipeline.parent_path();
  const bool is_database = std::ranges::any_of(job.files, database::Address::is_one);
  if (!job.adds)
    refuse_overwriting(job.pipeline, "give --add to add tables to it, or name another pipeline with -f");
  refuse_mixed_flags(job, is_database);
  const KnownPipeline known = job.adds ? KnownPipeline(job.pipeline) : KnownPipeline();
  std::optional<NamedFiles> files;
  std::vector<Draft> drafts =
      !job.tap.empty() ? draft_from_tap(job, known, session)
      : is_database    ? draft_from_catalogue(job, known, session)
                       : draft_from_samples(job, files.emplace(job.files, job.source), known, session);
  if (drafts.empty())
    throw Error(ErrorKind::usage, "there is nothing to add, as the pipeline reads all of it already",
                {job.pipeline.string()});
  std::set<std::string> variables;
  for (Draft& draft : drafts) {
    refuse_overwriting_contract(folder, draft);
    explain_rules(draft);
    append_all(variables, draft.samples.variables);
  }
  const std::string pipeline =
      job.adds ? known.text_with(drafts) : pipeline_yaml(drafts, job.store.empty() ? "elek.db" : job.store);
  Report& report = session.report;
  list_drafts(drafts, folder, report);
  if (!variables.empty())
    report.warn(
        fmt::format("no secret is written to a file, so set {} for elek run", fmt::join(variables, ", ")));
  const NewFolders made(folder);
  if (files && variables.empty()) report_trial(drafts, folder, session);
  if (job.is_dry_run)
    return void(report.messages.emplace_back("This was a dry run, so no file was written."));
  write_project(job, drafts, pipeline);
  report.messages.push_back(fmt::format(
      "{} {}. Review it, then: elek run{}", job.adds ? "Added to" : "Wrote", job.pipeline.string(),
      job.pipeline == "elek.yaml" ? "" : " -f " + shell_word(job.pipeline.string())));
}

}  // namespace elek
