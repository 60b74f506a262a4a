#include "commands/init/draft/trial.h"

#include <fmt/format.h>

#include <ranges>

#include "base/append.h"
#include "base/text.h"
#include "commands/check/check_files.h"
#include "commands/init/draft/draft_yaml.h"
#include "commands/load/commands.h"
#include "commands/open_pipeline.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

Contract contract_of(const Draft& draft) {
  return read_contract(parse_yaml(contract_yaml(draft), draft.contract_file()));
}

Setting document_of(const std::vector<Draft>& drafts) {
  return parse_yaml(pipeline_yaml(drafts, "unused"), "the drafted pipeline");
}

Report run_on_samples(const std::vector<Draft>& drafts, const fs::path& folder, Session& session) {
  Pipeline pipeline = open_pipeline(document_of(drafts), folder, "", [&](const fs::path& file) {
    return contract_of(*std::ranges::find(drafts, file.filename().string(), &Draft::contract_file));
  });
  pipeline.store.location.clear();
  Interval samples;
  for (const Draft& draft : drafts) append_all(samples.names, draft.samples.names);
  Report report;
  Session trial{session.resources, session.observer, report};
  run_pipeline(pipeline, samples, false, trial);
  if (const Error* error = report.gravest_error()) throw Error(*error);
  return report;
}

}  // namespace

Input input_of(const Draft& draft) {
  Setting pipeline = document_of({draft});
  pipeline.expand_variables();
  const Setting& table = pipeline.at("tables").entries().front();
  return read_input(contract_of(draft).tables.front(), table.at("source"), table);
}

Judgement judge_sample(const Draft& draft, const Input& input, const std::string& file, ChunkSink& sink,
                       Session& session) {
  return BatchJudge(input, draft.samples.table, session)
      .judge_file(draft.samples.named->open(file), {file}, sink);
}

Counts check_samples(const Draft& draft, std::span<const std::string> files, Session& session) {
  CheckJob job{input_of(draft), {files.begin(), files.end()}};
  job.named = draft.samples.named;
  Report report;
  Session trial{session.resources, session.observer, report};
  check_files(std::move(job), trial);
  return report.tables.front().counts;
}

void report_trial(const std::vector<Draft>& drafts, const fs::path& folder, Session& session) {
  const Report trial = run_on_samples(drafts, folder, session);
  Report& report = session.report;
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
    std::set<std::tuple<std::string, std::int64_t, std::int64_t>> told;
    for (const ReasonCount& reason : result.reasons.sorted())
      if (told.emplace(reason.batch, reason.line, reason.rows).second)
        report.warn(fmt::format("{} will go to quarantine, such as {}", counted(reason.rows, "row"),
                                Place{reason.batch, reason.line}.prefix(reason.example.message)));
    const bool has_lists = std::ranges::any_of(draft.properties, [](const Draft::Property& property) {
      return property.column.type.kind == Kind::json;
    });
    const bool is_a_map = draft.samples.delimiter == 0 && draft.properties.size() > 30;
    if ((has_lists || is_a_map) && counts.received == std::ssize(draft.samples.files))
      report.warn(table +
                  ": each file is taken for one row; if its rows are a list inside it, name that with "
                  "--root, and if they are its members, give --root '*'");
  }
  report.listings.push_back(std::move(listing));
  report.warn_of(trial.warnings);
}

}  // namespace elek
