// Keeping what is secret out of text that others have written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace elek {

// Whether a setting, parameter or variable of this name is likely to hold one: api_key, PASSWORD.
bool names_a_secret(std::string_view name);
// "X-Api-Key" as ${X_API_KEY}.
std::string variable_for(std::string_view name);

class Secrets {
 public:
  void add(std::string_view secret);
  // With *** for each secret and each long word of one, also where JSON or an address has escaped it.
  [[nodiscard]] std::string masked(std::string text) const;

 private:
  std::vector<std::string> spellings_;  // the longest first
};

}  // namespace elek
