// elek.yaml as plain settings. Sources, checks and models are left to the layers that know them:
// commands/open_pipeline.h puts it all together.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include <set>
#include "results/signs.h"
#include "spec/exports.h"
#include "spec/input.h"

namespace elek {

class Source;

enum class OnError : std::uint8_t { breaker, quarantine, halt };

struct BreakerSettings {
  double max_rejected = 0.1;
  double max_deleted = 0.1;
  std::int64_t min_rows = 10;
  std::vector<std::size_t> scale;  // columns that get the closer test
  std::set<Sign> allowed;

  [[nodiscard]] bool allows(Sign sign) const { return allowed.contains(sign); }
};

// Each sender numbers its rows.
struct Sequence {
  std::size_t column;
  std::vector<std::size_t> by;
  Micros grace = 0;
};

// The pace of `elek run --follow`.
struct Pace {
  Micros commit_every = second / 4;
  std::size_t commit_rows = 100'000;
  Micros publish_every = 2 * second;
  Micros poll_every = second;
};

// A relationship whose parent the pipeline loads too.
struct Parent {
  std::string name;
  std::string target;
  std::vector<std::size_t> from;
  std::vector<Column> to;
};

struct TableSettings {
  Subject subject;
  Place place;
  Input input;
  std::shared_ptr<const Source> source;
  std::string origin;  // a hash of its source and contract, by which it is known under another name
  std::optional<Sequence> sequence;
  MergePolicy merge;
  bool replace_is_given = false;  // so the user has said what a batch means for the rows that it lacks
  bool adopt = false;             // a table that elek did not make
  bool is_exported = false;
  Micros undo_for = 30 * day;
  std::optional<Subject> history;  // the table with every version of its rows
  OnError on_error = OnError::breaker;
  BreakerSettings breaker;
  std::optional<Setting> checks;
  std::vector<Parent> parents;
  bool has_children = false;
  std::vector<std::vector<Column>> referred_to;  // by children, other than the key
  std::optional<ValidatorSettings> validator;
  std::vector<TeamMember> team;

  // Whether a record that comes again takes the place of all the rows that `unnest` has made of it.
  [[nodiscard]] bool replaces_records() const {
    return !input.flattener->unnest().empty() && merge.on_change == OnChange::update && !replace_is_given &&
           merge.replace == Replace::none;
  }
};

// Someone who reads tables or models, and has to hear when they are wrong.
struct Consumer {
  std::string name;
  std::vector<std::string> reads;
  std::string contact;
};

// Where OpenLineage events go.
struct LineageSettings {
  Endpoint endpoint;
  std::string job_namespace = "elek";
  std::string job;
};

struct NotifySettings {
  std::optional<Endpoint> alerts;
  std::optional<Endpoint> heartbeat;
  std::string flags;      // that make a command find this pipeline and store
  bool is_muted = false;  // so that a later command tells what still stands
};

struct Pipeline {
  StoreSettings store;
  Pace pace;
  std::optional<Micros> retention;
  std::vector<TableSettings> tables;  // parents before their children

  std::vector<ModelDefinition> models;  // each after its inputs
  std::vector<Consumer> consumers;
  std::vector<ExportSettings> exports;
  std::map<std::string, std::string> roles;  // in an incident
  NotifySettings notify;
  std::optional<LineageSettings> lineage;
  std::filesystem::path folder;
  std::vector<std::string> warnings;

  // The tables, each followed by its history if it has one.
  [[nodiscard]] std::vector<Subject> subjects() const;
  // That of its folder.
  [[nodiscard]] std::string name() const;
  // Throws a usage Error if there is none of this name.
  [[nodiscard]] const TableSettings& table(std::string_view name) const;
};

// What holds for a table's `source` where the table does not say.
using UsualPolicy = MergePolicy (*)(const Setting& source, bool has_key);
MergePolicy policy_of_files(const Setting& source, bool has_key);

// One entry of `tables`, with its contract at hand.
TableSettings read_table(const Setting& table, const Contract& document, std::vector<std::string>& warnings,
                         UsualPolicy usual = policy_of_files);
Window read_window(const Setting& setting, const TableContract& contract);

// The file as it is written.
Setting read_pipeline_document(const std::filesystem::path& path);
// These two can be read whatever else is wrong.
NotifySettings read_notify(const Setting& document, bool only_alerts = false);
StoreSettings read_store(const Setting& document, const std::filesystem::path& folder,
                         const std::string& store);
using ContractReader = std::function<Contract(const std::filesystem::path&)>;
// Paths in the document are relative to `folder`. `store`, unless empty, takes the place of its own.
Pipeline read_pipeline(const Setting& document, const std::filesystem::path& folder, const std::string& store,
                       UsualPolicy usual, const ContractReader& contract_at);

}  // namespace elek
