// Edits of a contract's text that leave all else in it as it is, comments and order too.
#pragma once

#include <string>

#include "types/type.h"

namespace elek {

// A new property, or a further name for one.
struct ContractEdit {
  std::string file;
  std::string object;
  std::string name;
  std::string former_name;  // of the property that is now called so; its column keeps its name
  Type type;
  bool is_array = false;
  bool is_personal = false;
};

// Returns the text with the edit, or as it was if it has that name already. Throws a usage Error if the
// result would not read as it should, as where the properties are an alias.
std::string edit_contract(const std::string& text, const ContractEdit& edit);

}  // namespace elek
