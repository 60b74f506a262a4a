#include "infer/init.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include "base/output_file.h"
#include "base/text.h"
#include "infer/draft.h"
#include "load/check_files.h"
#include "source/folder.h"

namespace elek {

namespace {

namespace fs = std::filesystem;
using Key = std::vector<std::size_t>;

// The samples' fates under the draft, by the very files that would be written.
TableReport try_draft(const Draft& draft, Session& session) {
  const Setting pipeline = parse_yaml(pipeline_yaml({draft}, "unused"), "the drafted pipeline");
  const Setting& table = pipeline.at("tables").entries().front();
  const Contract contract = read_contract(parse_yaml(contract_yaml(draft), "the drafted contract"));
  Report report;
  Session trial{session.resources, session.observer, report};
  check_files({read_input(contract.tables.front(), table.at("source"), table), draft.samples.files}, trial);
  return std::move(report.tables.front());
}

// Loosens each column that the sieve reads more strictly than the profile did.
void make_it_accept(Draft& draft, Session& session) {
  TableReport result = try_draft(draft, session);
  bool loosened = false;
  for (const ReasonCount& reason : result.reasons.sorted()) {
    for (Draft::Property& property : draft.properties) {
      if (property.column.name != reason.example.column || property.column.type.kind == Kind::json) continue;
      property = {.column = {property.column.name},
                  .remark = "kept as text, since " + reason.example.message};
      loosened = true;
    }
  }
  if (loosened) result = try_draft(draft, session);
  for (const Hold& hold : result.holds)
    session.report.warn(fmt::format("{} will be held: {}", hold.batch, hold.message));
  for (const ReasonCount& reason : result.reasons.sorted())
    session.report.warn(fmt::format("{} will go to quarantine, such as {}", counted(reason.rows, "row"),
                                    Place{reason.batch, reason.line}.prefix(reason.example.message)));
  for (const Draft::Property& property : draft.properties)
    if (!property.remark.empty())
      session.report.warn(
          fmt::format("{}.{} is {}", draft.samples.table, property.column.name, property.remark));
}

// Likely keys, the likeliest first. That a column happens to be unique in a sample is not enough.
std::vector<Key> key_candidates(const Draft& draft) {
  static const RE2 identifier("(.*_)?(id|key|uuid|guid|code|sku|no|nr|number)");
  Key names;
  Key moments;
  Key words;
  for (std::size_t index = 0; index < draft.properties.size(); ++index) {
    const Draft::Property& property = draft.properties[index];
    const Kind kind = property.column.type.kind;
    if (!property.required) continue;
    if (kind == Kind::date || kind == Kind::timestamp || property.column.name == "period") {
      moments.push_back(index);
    } else if ((kind == Kind::integer || kind == Kind::text) &&
               (RE2::FullMatch(property.column.name, identifier) || index == 0)) {
      names.push_back(index);
    } else if (!property.words.empty()) {
      words.push_back(index);
    }
  }
  std::vector<Key> keys;
  if (names.empty()) return keys;
  keys.push_back({names[0]});
  if (names.size() > 1) keys.insert(keys.end(), {{names[1]}, {names[0], names[1]}});
  if (!moments.empty()) keys.push_back({names[0], moments[0]});
  if (!moments.empty() && !words.empty()) keys.push_back({names[0], words[0], moments[0]});
  return keys;
}

void find_key(Draft& draft, Session& session) {
  for (const Key& key : key_candidates(draft)) {
    draft.key = key;
    const Counts counts = try_draft(draft, session).counts;
    // A few rows sent twice are what a key is for. Many mean that it is none.
    if (counts[Fate::conflict] == 0 && counts[Fate::loaded] > 0 &&
        4 * counts[Fate::duplicate] <= counts.received)
      return;
  }
  draft.key.clear();
}

void refuse_overwriting(const fs::path& path) {
  if (std::error_code code; fs::exists(fs::symlink_status(path, code)))
    throw Error(ErrorKind::usage, "this file exists, and init never overwrites one", {path.string()},
                "move it away, or name a pipeline in another folder with -f");
}
}  // namespace

void draft_project(const InitJob& job, Session& session) {
  const fs::path folder = job.pipeline.parent_path();
  refuse_overwriting(job.pipeline);
  std::vector<Draft> drafts;
  for (Samples& samples : sort_samples(expand_arguments(job.files), folder,
                                       read_input({}, job.source, job.source).read, session.resources)) {
    Draft& draft = drafts.emplace_back(draft_table(std::move(samples), job.source, session));
    refuse_overwriting(folder / draft.contract_file());
    make_it_accept(draft, session);
    find_key(draft, session);
  }

  Listing& listing = session.report.listings.emplace_back(
      Listing{"drafts", {"table", "contract", "files", "columns", "key"}});
  for (const Draft& draft : drafts) {
    write_file(folder / draft.contract_file(), contract_yaml(draft));
    std::string key;
    for (const std::size_t column : draft.key)
      key += (key.empty() ? "" : ", ") + draft.properties[column].column.name;
    listing.rows.push_back({draft.samples.table, (folder / draft.contract_file()).string(),
                            draft.samples.pattern, std::ssize(draft.properties),
                            key.empty() ? Listing::Cell("(none)", "null") : Listing::Cell(key)});
  }
  write_file(job.pipeline, pipeline_yaml(drafts, job.store.empty() ? "elek.db" : job.store));
  session.report.messages.push_back(
      fmt::format("Wrote {0}. Review it and the key, then: elek run{1}", job.pipeline.string(),
                  job.pipeline == "elek.yaml" ? "" : " -f " + job.pipeline.string()));
}

}  // namespace elek
