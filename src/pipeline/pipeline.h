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
#include "source/folder.h"
#include "store/store.h"

namespace elek {

enum class OnError : std::uint8_t { breaker, quarantine };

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
  Micros settle = 0;
};

// A relationship whose parent the pipeline loads too.
struct Parent {
  std::string name;
  std::string target;
  std::vector<std::size_t> from;
  std::vector<Column> to;
  bool is_key;  // of the parent, so that it has an index
};

struct TableSettings {
  Subject subject;
  Place place;
  Input input;
  FileSource files;
  MergePolicy merge;
  OnError on_error = OnError::breaker;
  Breaker breaker;
  Checks checks;
  std::vector<Parent> parents;
};

struct Pipeline {
  StoreSettings store;
  std::vector<TableSettings> tables;  // parents before their children

  std::vector<ModelDefinition> models;  // each after its inputs
  std::vector<std::string> warnings;
};

// `store`, unless empty, takes the place of the file's own.
Pipeline read_pipeline(const std::filesystem::path& path, const std::string& store);
// Paths in the document are relative to `folder`.
Pipeline read_pipeline(Setting document, const std::filesystem::path& folder, const std::string& store);

}  // namespace elek
