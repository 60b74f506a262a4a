#pragma once

#include <map>

#include "commands/init/draft/samples.h"
#include "results/session.h"
#include "spec/contract/contract.h"
#include "spec/settings.h"
#include "spec/spelling_options.h"

namespace elek {

// A table as its samples, or its source's own description, suggest it.
struct Draft {
  struct Property {
    Column column;                       // secret if it looks personal
    std::vector<std::string> originals;  // that its name would not find
    bool required = false;               // by the source's promise
    Nesting nesting = Nesting::none;
    std::string remark;
    std::string derived;      // the expression, if the files do not have it
    std::int64_t strays = 0;  // cells that its type was not chosen to hold

    // These were merely seen, so they only warn unless the draft is tight.
    bool is_always_filled = false;
    std::vector<std::string> words;
  };
  // A foreign key.
  struct Link {
    std::vector<std::size_t> from;
    std::string parent;
    std::vector<std::string> to;
  };
  struct Decision {
    std::string setting;
    std::string why;
  };

  Samples samples;
  std::vector<Property> properties;
  std::vector<std::size_t> key;
  std::vector<Link> links;
  MergePolicy merge;
  bool states_on_change = false;  // even if it is the default
  bool states_replace = false;
  bool is_tight = false;
  std::map<std::string, std::vector<std::string>> source;  // settings that reading them takes
  NullValues null_values;
  int rejected_percent_max = 0;  // if the breaker's own limit would hold a sample
  std::vector<Decision> decisions;
  std::vector<std::string> doubts;
  std::string origin;        // what it is drafted from, if not from files
  std::string other_source;  // YAML in place of `files`

  [[nodiscard]] std::string contract_file() const { return samples.table + ".odcs.yaml"; }
  [[nodiscard]] std::string names_of(const std::vector<std::size_t>& columns) const;
  // By its name, or by what the sender calls it.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  // Adds a property for each of the source's columns.
  void name_properties(const std::vector<std::string>& originals);
  // Keeps the column as text, and says why.
  void keep_as_text(Property& property, const std::string& why);
  // Classifies what is named like personal data, and forgets the values of all that may be.
  void classify();
};

}  // namespace elek
