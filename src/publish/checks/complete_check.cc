#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/hash.h"
#include "base/text.h"
#include "publish/checks/kinds.h"
#include "publish/checks/window_check.h"
#include "types/expr/typing.h"

namespace elek {

namespace {

// `complete: [columns]` fails if a window lacks a value that every recent window had.
class CompleteCheck final : public WindowCheck {
 public:
  using WindowCheck::WindowCheck;

 private:
  [[nodiscard]] std::string settings() const override { return "complete"; }

  [[nodiscard]] CheckResult compare(const Measures& window, Windows recent, Windows alike) const override {
    constexpr std::size_t named_max = 5;
    CheckResult found;
    std::vector<std::string_view> named;
    for (const auto& [key, measure] : *recent.back()) {
      if (window.contains(key) ||
          !std::ranges::all_of(recent, [&](const Measures* earlier) { return earlier->contains(key); }))
        continue;
      if (std::ranges::any_of(alike, [&](const Measures* other) { return !other->contains(key); })) {
        found.message = like_its_weekday;
        continue;
      }
      if (named.empty()) found = {.group = measure.group, .measured = 0, .baseline = measure.value};
      if (named.size() < named_max) named.emplace_back(measure.group);
      found.findings.push_back({hash_of(key)});
    }
    found.value = found.findings.size();
    const std::size_t more = found.findings.size() - named.size();
    if (!named.empty())
      found.message = fmt::format("no row has {}{}, though each of {} had some", fmt::join(named, " or "),
                                  more != 0 ? fmt::format(" or {} more", more) : "",
                                  counted(std::ssize(recent), "recent window"));
    return found;
  }
};
}  // namespace

std::shared_ptr<const Check> read_complete_check(Check::Heading heading, const Setting& entry,
                                                 const Subject& subject) {
  const Setting& columns = entry.at("complete");
  if (columns.items().empty()) columns.expected("a list of columns");
  return std::make_shared<CompleteCheck>(std::move(heading), entry, subject, &columns,
                                         typing::node(Op::count, {Kind::integer}, {}));
}

}  // namespace elek
