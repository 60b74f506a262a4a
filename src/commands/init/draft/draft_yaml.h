#pragma once

#include "commands/init/draft/draft.h"

namespace elek {

// A text as a pipeline has to spell it.
std::string yaml_setting(const std::string& text);
// The same, but its ${...} are variables.
std::string yaml_text(const std::string& text);

// The keys by which a contract's property gives a type, with their values.
std::vector<std::pair<std::string, std::string>> type_entries(Type type, Nesting nesting);

std::string contract_yaml(const Draft& draft);
// An entry of a pipeline's `tables`, indented by two spaces.
std::string table_yaml(const Draft& draft);
std::string pipeline_yaml(const std::vector<Draft>& drafts, const std::string& store);

}  // namespace elek
