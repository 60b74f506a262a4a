#include "commands/init/draft/given_merging.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {

void take_given_key(Draft& draft, const std::string& names) {
  draft.key.clear();
  if (names == "none" && !draft.find(names)) return;
  for (const std::string_view name : split(names, ',')) {
    const auto column = draft.find(trim(name));
    if (!column || std::ranges::contains(draft.key, *column))
      throw Error(
          ErrorKind::usage,
          fmt::format("{} has no {}column {}", draft.samples.table, column ? "second " : "", in_quotes(name)),
          {"--key"}, "name its columns with commas between them, and draft other tables with init --add");
    draft.key.push_back(*column);
  }
}

void take_given_merging(Draft& draft, const GivenMerging& given) {
  if (!given.key.empty()) take_given_key(draft, given.key);
  const auto flag = [](const char* name, const std::string& text) {
    return Setting(Setting::Shape::scalar, {name}, text);
  };
  if (!given.replace.empty()) {
    draft.merge.replace =
        flag("--replace", given.replace)
            .choice<Replace>({{"none", Replace::none}, {"file", Replace::file}, {"table", Replace::table}});
    draft.states_replace = true;
    if (draft.merge.replace == Replace::table && !draft.key.empty()) draft.merge.on_change = OnChange::update;
  }
  draft.states_on_change = !given.on_change.empty();
  if (draft.states_on_change)
    draft.merge.on_change =
        flag("--on-change", given.on_change)
            .choice<OnChange>({{"conflict", OnChange::conflict}, {"update", OnChange::update}});
  if (draft.merge.on_change == OnChange::update && draft.key.empty())
    throw Error(ErrorKind::usage, draft.samples.table + " has no key by which to update a row",
                {"--on-change"}, "give --key too");
}

}  // namespace elek
