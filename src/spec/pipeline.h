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

// What a table of `databases` has beside its settings.
struct CopiedTable {
  std::string database;
  std::string relation;
  std::string record;  // for the ledger
  bool is_recorded = false;
  std::vector<std::string> news;      // to be told when it is
  std::vector<std::string> left_out;  // columns that are not read
  std::string shape;                  // of the others, as the source has them
  std::string change;                 // in the source, which holds the table until a person accepts it
  std::string rename;                 // OLD=NEW, if that may be what has happened
  bool is_gone = false;               // from the source, and a person has accepted that
  std::string rows_digest;            // if it was so small that it was read along with the catalogue
};

// A table as one of its senders fills it. The pipeline lists each by its first.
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
  std::vector<Parent> upheld_parents;  // by which no row is judged, but which `forget` follows
  std::vector<std::string> tags;
  Pick pick = Pick::yes;
  std::optional<CopiedTable> copy;

  std::optional<Setting> entry;  // of `tables`, with the defaults and this sender's `source`
  std::string sender;            // its name under `sources`
  std::optional<Micros> every;
  bool is_optional = false;
  std::vector<TableSettings> other_senders;

  [[nodiscard]] const std::string& name() const { return subject.name; }
  [[nodiscard]] std::vector<const Parent*> all_parents() const;
  // "sales", or "sales from north".
  [[nodiscard]] std::string label() const { return label_of(subject.name, sender); }
  // Null if it has none of this name.
  [[nodiscard]] const TableSettings* find_sender(std::string_view name) const;
  // The same, or else the first, whose settings read its batches as far as any do.
  [[nodiscard]] const TableSettings& sender_or_first(std::string_view name) const;
  // Whether a record that comes again takes the place of all the rows that `unnest` has made of it.
  [[nodiscard]] bool replaces_records() const {
    return !input.flattener->unnest().empty() && merge.on_change == OnChange::update && !replace_is_given &&
           merge.replace == Replace::none;
  }
};

// A table's settings, or the like, and then those of its other senders.
template <typename Table>
std::vector<Table*> senders_of(Table& table) {
  std::vector<Table*> all{&table};
  for (Table& other : table.other_senders) all.push_back(&other);
  return all;
}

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
  std::vector<std::string> databases;  // by name
  // Databases, and tables of them, of which no settings could be made.
  std::vector<std::pair<std::string, Error>> unreadable;

  // Those of all tables.
  [[nodiscard]] std::vector<const TableSettings*> senders() const;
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

// What the layer that has the sources knows of them.
struct SourceRules {
  UsualPolicy policy = policy_of_files;
  // Takes out of `defaults` what is for other kinds of source than this one.
  void (*fit_defaults)(const Setting& source, Setting& defaults) = nullptr;
};

// One entry of `tables`, with one `source` and its contract at hand.
TableSettings read_table(const Setting& table, const Contract& document, std::vector<std::string>& warnings,
                         UsualPolicy usual = policy_of_files, const std::string& sender = "");
void allow_table_keys(const Setting& table);
// The name of a table or model in the store.
std::string read_target(const Setting& entry);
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
                       const SourceRules& rules, const ContractReader& contract_at);

}  // namespace elek
