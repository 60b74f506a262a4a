// elek contract diff, for contracts and for Avro schemas.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "api/junit.h"
#include "api/perform.h"
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "feeds/kafka/registry.h"
#include "read/avro/resolution.h"
#include "spec/contract/compatibility.h"

namespace elek::api {
namespace {

constexpr std::string_view subject_prefix = "subject:";

struct Level {
  std::string name;
  bool backward;
  bool forward;
  bool transitive;
};

Level level_named(const std::string& name) {
  constexpr std::array<std::string_view, 7> names{
      "backward", "forward", "full", "backward_transitive", "forward_transitive", "full_transitive", "none"};
  const std::string_view known =
      names[Setting(Setting::Shape::scalar, {"--mode"}, replace_all(to_lower(name), "-", "_"))
                .index_in(names)];
  return {name, known.starts_with("backward") || known.starts_with("full"), known.starts_with('f'),
          known.ends_with("transitive")};
}

// The changes from each old version to the newest.
struct Comparisons {
  Level level;
  std::string newest;
  std::vector<std::pair<std::string, std::vector<ContractChange>>> against;
};

Comparisons compare_odcs(const DiffRequest& request) {
  Comparisons result{level_named(request.mode.empty() ? "backward" : request.mode), request.contracts.back()};
  const Contract after = read_contract(std::filesystem::path(result.newest));
  for (const std::string& name : std::span(request.contracts).first(request.contracts.size() - 1))
    result.against.emplace_back(name, compare_contracts(read_contract(std::filesystem::path(name)), after));
  return result;
}

// Avro schemas in the order given, with each subject as its versions.
class AvroVersions {
 public:
  explicit AvroVersions(const DiffRequest& request) {
    if (!request.registry.empty())
      registry_.emplace(endpoint_ =
                            Endpoint::read({Setting::Shape::scalar, {"--registry"}, request.registry}));
    for (const std::string& name : request.contracts) {
      if (name.starts_with(subject_prefix)) {
        add_subject(name.substr(subject_prefix.size()));
      } else {
        all.emplace_back(name, avro::read_schema(name));
      }
    }
  }

  std::vector<std::pair<std::string, std::shared_ptr<const avro::Schema>>> all;
  std::string level = "backward_transitive";

 private:
  void add_subject(const std::string& name) {
    if (!registry_)
      throw Error(ErrorKind::usage, "a subject is looked up in a registry", {}, "give --registry URL");
    const std::string subject = name.substr(0, name.rfind('@'));
    std::vector<std::string> versions;
    if (subject != name) versions = {name.substr(subject.size() + 1)};
    if (subject == name)
      for (const std::int64_t version : registry_->versions(subject))
        versions.push_back(std::to_string(version));
    if (versions.empty())
      throw Error(ErrorKind::usage, "the registry has no subject " + in_quotes(subject), {},
                  "check its spelling, and the address of --registry");
    for (const std::string& version : versions) {
      const Registry::Answer schema = registry_->schema(subject, version);
      if (!schema || !*schema)
        throw Error(ErrorKind::usage, schema ? name + " is not Avro" : schema.error(), {},
                    "give an .avsc file, or a subject whose type is Avro");
      all.emplace_back(fmt::format("{}@{}", subject, version), *schema);
    }
    level = registry_->compatibility(subject);
  }

  Endpoint endpoint_;
  std::optional<Registry> registry_;
};

Comparisons compare_avro(const DiffRequest& request) {
  const AvroVersions versions(request);
  Comparisons result{level_named(request.mode.empty() ? versions.level : request.mode),
                     versions.all.back().first};
  const avro::Role newest{*versions.all.back().second, "the new schema"};
  const auto older = std::span(versions.all).first(versions.all.size() - 1);
  for (const auto& [name, schema] : result.level.transitive || older.empty() ? older : older.last(1)) {
    const avro::Role old{*schema, "the old schema"};
    std::vector<ContractChange>& changes =
        result.against.emplace_back(name, std::vector<ContractChange>()).second;
    for (const auto& [path, what, remedy] : avro::obstacles(old, newest))
      if (result.level.backward) changes.push_back({path, what, true, false, {remedy}});
    for (const auto& [path, what, remedy] : avro::obstacles(newest, old))
      if (result.level.forward) changes.push_back({path, what, false, true, {remedy}});
  }
  return result;
}

Comparisons compare_versions(const DiffRequest& request) {
  const auto is_avro = [](const std::string& name) {
    return name.starts_with(subject_prefix) || to_lower(name).ends_with(".avsc");
  };
  if (request.contracts.empty() ||
      (request.contracts.size() == 1 && !request.contracts[0].starts_with(subject_prefix)))
    throw Error(ErrorKind::usage, "name the old contract, or several, and then the new one");
  if (std::ranges::none_of(request.contracts, is_avro)) return compare_odcs(request);
  if (std::ranges::all_of(request.contracts, is_avro)) return compare_avro(request);
  throw Error(ErrorKind::usage, "a contract cannot be compared with an Avro schema", {},
              "name only contracts, or only .avsc files and subjects");
}

Listing::Cell list_cell(const std::vector<std::string>& items) {
  std::string json;
  for (const std::string& item : items) append_json_string(json += json.empty() ? "" : ",", item);
  return {"", '[' + json + ']'};
}

std::vector<JunitCase> report_changes(const Comparisons& comparisons, Report& report) {
  const Level& level = comparisons.level;
  Listing& listing =
      report.listings.emplace_back(Listing{"changes", {"against", "verdict", "subject", "change", "steps"}});
  if (!level.backward && !level.forward)
    report.warn("nothing breaks in mode " + level.name + "; give --mode to check");
  std::vector<JunitCase> cases;
  for (const auto& [name, changes] : comparisons.against) {
    for (const ContractChange& change : changes) {
      const std::vector<std::string> steps(change.steps.begin(), std::ranges::find(change.steps, ""));
      const bool breaks = (level.backward && change.narrows) || (level.forward && change.widens);
      listing.rows.push_back({name, breaks ? "breaking" : "safe", change.subject, change.what,
                              list_cell(breaks ? steps : std::vector<std::string>())});
      cases.push_back({change.subject, fmt::format("{} (against {})", change.what, name),
                       breaks ? Outcome::fail : Outcome::pass, fmt::to_string(fmt::join(steps, " "))});
      const std::string heading = fmt::format("{}: {}", change.subject, change.what);
      if (!breaks || std::ranges::contains(report.messages, heading)) continue;
      report.objects = true;
      report.messages.push_back(heading);
      for (const auto [index, step] : std::views::enumerate(steps))
        report.messages.push_back(fmt::format("  {}. {}", index + 1, step));
    }
  }
  report.messages.push_back(fmt::format("{} is {}compatible in mode {}.", comparisons.newest,
                                        report.objects ? "not " : "", level.name));
  if (cases.empty()) cases.push_back({comparisons.newest, "no change"});
  return cases;
}

}  // namespace

Report diff_contracts(const DiffRequest& request, const Environment& environment) {
  return perform(environment, [&](Session& session) {
    const Comparisons comparisons = compare_versions(request);
    const std::vector<JunitCase> cases = report_changes(comparisons, session.report);
    if (!request.junit.empty()) JunitFile(request.junit).finish(comparisons.newest, cases);
  });
}

}  // namespace elek::api
