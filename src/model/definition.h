#pragma once

#include <map>
#include "base/setting.h"
#include "check/check.h"

namespace elek {

// An entry of the pipeline's `models`. Its steps are compiled once the columns of its inputs are
// known, which for a `sql` model takes the store.
struct ModelDefinition {
  std::string name;
  Setting setting;
  std::vector<std::string> inputs;  // names of tables and models

  // Null for a chain.
  [[nodiscard]] const Setting* query() const { return setting.find("sql"); }
  [[nodiscard]] Checks checks(const Subject& subject) const;
};

// Each comes after its inputs. An unknown input and a cycle are usage Errors.
std::vector<ModelDefinition> read_models(const Setting& models, std::span<const Subject> tables);

// The tables and models that can be read, by name in lower case.
using Catalog = std::map<std::string, Subject>;

}  // namespace elek
