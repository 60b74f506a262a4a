#include "spec/selection.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

using Names = std::set<std::string>;

bool fits(const std::string& word, const std::string& name) {
  return equal_ignoring_case(word, name) || fnmatch(word.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

Names names_for(const Pipeline& pipeline, const std::string& word, std::vector<std::string_view>& known) {
  Names found;
  const bool is_a_tag = word.starts_with("tag:");
  const std::string wanted = word.substr(is_a_tag ? 4 : 0);
  const auto offer = [&](const std::string& label, const std::string& name) {
    if (!std::ranges::contains(known, label)) known.emplace_back(label);
    if (fits(wanted, label)) found.insert(name);
  };
  for (const TableSettings& table : pipeline.tables)
    for (const std::string& label : is_a_tag ? std::span(table.tags) : std::span(&table.name(), 1))
      offer(label, table.name());
  for (const std::string& name : std::views::keys(pipeline.unreadable)) offer(name, name);
  if (!is_a_tag)
    for (const ModelDefinition& model : pipeline.models) offer(model.name, model.name);
  return found;
}

Names names_for(const Pipeline& pipeline, std::span<const std::string> lists, const char* flag) {
  Names all;
  for (const std::string& list : lists) {
    for (const std::string_view part : split(list, ',')) {
      const std::string word(trim(part));
      std::vector<std::string_view> known;
      Names found = names_for(pipeline, word, known);
      if (found.empty())
        throw Error(ErrorKind::usage, "no table or model fits " + in_quotes(word), {flag},
                    known.empty() ? "give tables tags in the pipeline"
                                  : suggest(word.substr(word.starts_with("tag:") ? 4 : 0), known));
      all.merge(found);
    }
  }
  return all;
}

// Unless they are named, models come along with what they read.
Names all_beginnings(const Pipeline& pipeline) {
  Names names = names_for(pipeline, std::array{std::string("*")}, "--select");
  for (const ModelDefinition& model : pipeline.models)
    if (!model.inputs.empty()) names.erase(model.name);
  return names;
}

}  // namespace

const TableSettings* table_behind(const Pipeline& pipeline, std::string_view subject) {
  const auto found = std::ranges::find_if(pipeline.tables, [&](const TableSettings& table) {
    return equal_ignoring_case(table.name(), subject) ||
           (table.history && equal_ignoring_case(table.history->name, subject));
  });
  return found != pipeline.tables.end() ? &*found : nullptr;
}

void pick(Pipeline& pipeline, std::span<const std::string> select, std::span<const std::string> exclude) {
  if (select.empty() && exclude.empty()) return;
  Names picked = select.empty() ? all_beginnings(pipeline) : names_for(pipeline, select, "--select");
  Names excluded = names_for(pipeline, exclude, "--exclude");
  std::erase_if(picked, [&](const std::string& name) { return excluded.contains(name); });
  const auto name_of = [&](const std::string& input) {
    const TableSettings* table = table_behind(pipeline, input);
    return table != nullptr ? table->name() : input;
  };
  Names needed;
  for (const TableSettings& table : std::views::reverse(pipeline.tables))
    if (picked.contains(table.name()))
      for (const Parent& parent : table.parents)
        (excluded.contains(parent.name) ? needed : picked).insert(parent.name);
  for (const ModelDefinition& model : pipeline.models) {
    for (const std::string& input : model.inputs) {
      if (picked.contains(name_of(input))) picked.insert(model.name);
      if (excluded.contains(input) && table_behind(pipeline, input) == nullptr) excluded.insert(model.name);
    }
    if (excluded.contains(model.name)) picked.erase(model.name);
  }
  for (const ModelDefinition& model : std::views::reverse(pipeline.models))
    if (picked.contains(model.name) || needed.contains(model.name))
      for (const std::string& input : model.inputs) needed.insert(name_of(input));
  if (picked.empty()) throw Error(ErrorKind::usage, "--exclude leaves nothing to work on");
  const auto pick_of = [&](const std::string& name) {
    return picked.contains(name) ? Pick::yes : needed.contains(name) ? Pick::needed : Pick::no;
  };
  for (TableSettings& table : pipeline.tables) table.pick = pick_of(table.name());
  for (ModelDefinition& model : pipeline.models) model.pick = pick_of(model.name);
  std::erase_if(pipeline.unreadable, [&](const auto& entry) { return !picked.contains(entry.first); });
}

}  // namespace elek
