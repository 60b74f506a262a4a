#include "base/security/secrets.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/json.h"
#include "base/net/url.h"
#include "base/text.h"

namespace elek {

bool names_a_secret(std::string_view name) {
  static const RE2 secret(
      R"((?i)token|secret|passw|passphrase|pwd|credential|signature|cookie|bearer|jwt|authorization|)"
      R"((api|access|private|auth|license)[_-]?key|(^|[_.-])(key|pass|auth|sig|session)$)");
  static const RE2 plain(R"((?i)(replication|primary|partition|sort|project|issue)[_-]?key$)");
  return RE2::PartialMatch(name, secret) && !RE2::PartialMatch(name, plain);
}

std::string variable_for(std::string_view name) {
  std::string variable = "${";
  for (const char c : name)
    variable += is_letter(c) ? static_cast<char>(to_lower(c) - 'a' + 'A') : is_digit(c) ? c : '_';
  return variable + '}';
}

void Secrets::add(std::string_view secret) {
  constexpr std::size_t word_size_min = 7;  // which "Bearer" is not
  secret = trim(secret);
  if (secret.empty()) return;
  std::string quoted;
  append_json_string(quoted, secret);
  spellings_.insert(spellings_.end(), {std::string(secret), quoted.substr(1, quoted.size() - 2),
                                       percent_encoded(secret), url_escaped(secret)});
  for (const std::string_view line : split(secret, '\n'))
    for (const std::string_view word : split(trim(line), ' '))
      if (word.size() >= word_size_min) spellings_.emplace_back(word);
  // Each language has escapes of its own, but none for letters and digits.
  static const RE2 run("([A-Za-z0-9]{6,})");
  absl::string_view rest = secret;
  for (std::string part; RE2::FindAndConsume(&rest, run, &part);)
    if (part != "Bearer") spellings_.push_back(part);
  std::ranges::stable_sort(spellings_, std::greater(), &std::string::size);
}

std::string Secrets::masked(std::string text) const {
  for (const std::string& spelling : spellings_) text = replace_all(std::move(text), spelling, "***");
  return without_passwords(std::move(text));
}

}  // namespace elek
