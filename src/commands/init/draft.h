#pragma once

#include <map>

#include "base/yaml/setting.h"
#include "commands/init/samples.h"
#include "spec/settings.h"

namespace elek {

// A table as its samples suggest it.
struct Draft {
  struct Property {
    Column column;
    std::vector<std::string> originals;  // that its name would not find
    bool required = false;
    std::vector<std::string> words;
    bool is_array = false;
    bool moves_on = false;  // its earliest day is later in each file
    std::string remark;
    std::string derived;      // the expression, if the files do not have it
    std::int64_t strays = 0;  // cells that its type was not chosen to hold
    bool seems_personal = false;
  };
  struct Decision {
    std::string setting;
    std::string why;
  };

  Samples samples;
  std::vector<Property> properties;
  std::vector<std::size_t> key;
  MergePolicy merge;
  std::map<std::string, std::vector<std::string>> source;  // settings that reading them takes
  std::vector<Decision> decisions;
  std::vector<std::string> doubts;
  std::string origin;        // what it is drafted from, if not from files
  std::string other_source;  // YAML in place of `files`

  [[nodiscard]] std::string contract_file() const { return samples.table + ".odcs.yaml"; }
  [[nodiscard]] std::string names_of(const std::vector<std::size_t>& columns) const;
};

// Its columns and how to read them. `given` has the keys of `source` that the user set.
Draft draft_table(Samples samples, const Setting& given, Session& session);

// Chooses the key, and what a later file means for the rows of earlier ones.
void draft_merging(Draft& draft, Session& session);

// What `elek check` says of these files, by the very contract and pipeline that would be written.
TableReport try_draft(const Draft& draft, std::span<const std::string> files, Session& session,
                      const std::vector<std::size_t>& ignored = {});

// A text as a pipeline has to spell it.
std::string yaml_setting(const std::string& text);
// The same, but its ${...} are variables.
std::string yaml_text(const std::string& text);
std::string contract_yaml(const Draft& draft);
std::string pipeline_yaml(const std::vector<Draft>& drafts, const std::string& store);

}  // namespace elek
