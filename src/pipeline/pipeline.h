// elek.yaml, with every name resolved and every value checked.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/check.h"
#include "merge/classify.h"
#include "model/definition.h"
#include "pipeline/input.h"
#include "pipeline/manifest_source.h"
#include "remote/message_decoder.h"
#include "remote/validator.h"
#include "source/folder.h"
#include "source/kafka_client.h"
#include "store/store.h"

namespace elek {

enum class OnError : std::uint8_t { breaker, quarantine, halt };

struct Breaker {
  double max_rejected = 0.1;
  double max_deleted = 0.1;
  std::int64_t min_rows = 10;
  std::vector<std::size_t> scale;  // columns
};

struct FileSource {
  std::shared_ptr<const Folder> folder;
  std::string pattern;  // as written
  bool dated = false;
  Micros lookback = 0;
  std::optional<Micros> settle;
  std::optional<ManifestSource> manifests;
};

struct TopicSource {
  kafka::Address address;
  std::string group;  // if empty, one is made up for the table
  bool starts_at_end = false;
  Micros idle = 10 * second;
  std::optional<RegistrySettings> registry;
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
  FileSource files;  // empty if it has a topic
  std::optional<TopicSource> topic;
  std::optional<Sequence> sequence;
  MergePolicy merge;
  bool adopt = false;  // a table that elek did not make
  OnError on_error = OnError::breaker;
  Breaker breaker;
  Checks checks;
  std::vector<Parent> parents;
  std::vector<std::vector<Column>> referred_to;  // by children, other than the key
  std::optional<ValidatorSettings> validator;
  std::vector<TeamMember> team;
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

struct Pipeline {
  StoreSettings store;
  Pace pace;
  std::vector<TableSettings> tables;  // parents before their children

  std::vector<ModelDefinition> models;  // each after its inputs
  std::vector<Consumer> consumers;
  std::map<std::string, std::string> roles;  // in an incident
  std::optional<Endpoint> notify;
  std::optional<LineageSettings> lineage;
  std::filesystem::path folder;
  std::vector<std::string> warnings;

  // That of its folder.
  [[nodiscard]] std::string name() const;
  // Throws a usage Error if there is none of this name.
  [[nodiscard]] const TableSettings& table(std::string_view name) const;
};

// One entry of `tables`, with its contract at hand.
TableSettings read_table(const Setting& table, const Contract& document, const std::filesystem::path& folder,
                         std::vector<std::string>& warnings);
Window read_window(const Setting& setting, const TableContract& contract);

// The file as it is written.
Setting read_pipeline_document(const std::filesystem::path& path);
// `store`, unless empty, takes the place of the file's own.
Pipeline read_pipeline(const std::filesystem::path& path, const std::string& store);
// Paths in the document are relative to `folder`.
Pipeline read_pipeline(Setting document, const std::filesystem::path& folder, const std::string& store);

}  // namespace elek
