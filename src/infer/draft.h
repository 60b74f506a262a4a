#pragma once

#include <map>
#include "base/setting.h"
#include "infer/samples.h"
#include "schema/type.h"

namespace elek {

// A table as its samples suggest it.
struct Draft {
  struct Property {
    Column column;
    bool required = false;
    std::vector<std::string> words;
    bool is_array = false;
    std::string remark;
  };

  Samples samples;
  std::vector<Property> properties;
  std::vector<std::size_t> key;
  std::map<std::string, std::vector<std::string>> source;  // settings that reading them takes

  [[nodiscard]] std::string contract_file() const { return samples.table + ".odcs.yaml"; }
};

// `given` has the keys of `source` that the user set.
Draft draft_table(Samples samples, const Setting& given, Session& session);

std::string contract_yaml(const Draft& draft);
std::string pipeline_yaml(const std::vector<Draft>& drafts, const std::string& store);

}  // namespace elek
