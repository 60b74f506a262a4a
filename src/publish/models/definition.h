#pragma once

#include <map>
#include "base/yaml/setting.h"
#include "publish/checks/check.h"

namespace elek {

// Each comes after its inputs. An unknown input and a cycle are usage Errors.
std::vector<ModelDefinition> read_models(const Setting& models, std::span<const Subject> tables);

// The tables and models that can be read, by name in lower case.
using Catalog = std::map<std::string, Subject>;

}  // namespace elek
