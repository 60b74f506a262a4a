#include "types/expr/regexp.h"

#include <re2/re2.h>

#include <array>
#include <map>

#include "base/unicode.h"
#include "types/expr/typing.h"

namespace elek::regexp {
namespace {

constexpr int groups_max = 9;

// Threads that share one would contend for its lock.
const RE2& compiled(std::string_view pattern) {
  thread_local std::map<std::string, RE2, std::less<>> known;
  if (const auto found = known.find(pattern); found != known.end()) return found->second;
  if (known.size() > 1000) known.clear();
  return known.try_emplace(std::string(pattern), pattern, RE2::Quiet).first->second;
}

}  // namespace

int count_groups(std::string_view pattern) {
  const RE2& regex = compiled(pattern);
  if (!regex.ok() || pattern.contains("\\C"))
    typing::refuse(in_quotes(pattern) +
                       " is no regular expression: " + (regex.ok() ? "\\C splits characters" : regex.error()),
                   "the syntax is RE2's, which has no lookaround and no backreference");
  if (regex.NumberOfCapturingGroups() > groups_max)
    typing::refuse("a pattern may have nine groups", "write the others as (?:...)");
  return regex.NumberOfCapturingGroups();
}

void verify_replacement(std::string_view pattern, std::string_view replacement) {
  count_groups(pattern);
  if (std::string fault; !compiled(pattern).CheckRewriteString(replacement, &fault))
    typing::refuse(in_quotes(replacement) + " is no replacement for this pattern",
                   R"(\1 stands for the first group, \0 for the match, and \\ for a backslash)");
}

std::optional<std::string_view> extract(std::string_view text, std::string_view pattern, int group) {
  if (text.empty()) text = "";  // RE2 tells an unused group by a null pointer
  std::array<absl::string_view, groups_max + 1> groups;
  const absl::string_view& found = groups[static_cast<std::size_t>(group)];
  if (!compiled(pattern).Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), group + 1) ||
      found.data() == nullptr)
    return std::nullopt;
  return found;
}

std::string replace(std::string_view text, std::string_view pattern, std::string_view replacement) {
  std::string result(text);
  RE2::GlobalReplace(&result, compiled(pattern), replacement);
  return result;
}

}  // namespace elek::regexp
