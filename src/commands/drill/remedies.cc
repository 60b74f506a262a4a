#include "commands/drill/remedies.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "publish/checks/check.h"

namespace elek::drill {
namespace {

std::string yaml_word(const std::string& name) {
  const bool plain =
      is_letter(name[0]) && !equal_ignoring_case(name, "null") &&
      std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
  std::string quoted;
  append_json_string(quoted, name);
  return plain ? name : quoted;
}

class Remedies {
 public:
  Remedies(const Target& target, const Delivery& delivery) : table_(target.table) {
    if (table_.subject.window) window_ = "";
    for (std::size_t column = 0; column < table_.subject.columns.size() && !window_; ++column)
      if (const Kind kind = table_.subject.columns[column].type.kind;
          (kind == Kind::date || kind == Kind::timestamp) &&
          !std::ranges::contains(table_.input.ignored, column)) {
        const Period every =
            std::max(period_of(table_, delivery.file), kind == Kind::date ? Period::day : Period::hour);
        window_ = fmt::format("window: {{column: {}, every: {}}}\n", word(column),
                              period_names[std::to_underlying(every)]);
      }
  }

  [[nodiscard]] std::string word(std::size_t column) const {
    return yaml_word(table_.subject.columns[column].name);
  }

  void add(const std::string& keys) {
    all.push_back(fmt::format("tables:\n  {}:\n    {}", yaml_word(table_.subject.name),
                              replace_all(keys, "\n", "\n    ")));
  }

  // One that compares windows.
  void add_check(std::string name, const std::string& keys) {
    while (std::ranges::contains(checks_of(table_), name, &Check::name)) name += "_2";
    if (window_) add(fmt::format("{}checks:\n  - {{name: {}, {}}}", *window_, yaml_word(name), keys));
  }

  std::vector<std::string> all;

 private:
  const TableSettings& table_;
  std::optional<std::string> window_;  // the line that gives the table one, if it needs and can have it
};

}  // namespace

std::vector<std::string> remedies_for(Symptom symptom, const Target& target, const Delivery& delivery) {
  const TableSettings& table = target.table;
  Remedies remedies(target, delivery);
  if (symptom == Symptom::column) remedies.add("source:\n  extra_columns: hold");
  if (symptom == Symptom::spelling) remedies.add("source:\n  strict: true");
  if (symptom == Symptom::group)
    remedies.add_check("every_" + table.subject.columns[target.group->column].name + "_reports",
                       fmt::format("complete: [{}]", remedies.word(target.group->column)));
  if (symptom == Symptom::count || symptom == Symptom::group)
    for (const int limit : {5, 10, 20, 50, 2, 1})
      remedies.add_check("steady_volume", fmt::format("volume: {}%", limit));
  if (symptom == Symptom::scale) {
    const std::string column = remedies.word(*target.number);
    remedies.add(fmt::format("breaker:\n  scale: [{}]", column));
    for (const int limit : {50, 100, 300, 20})
      remedies.add_check("steady_" + table.subject.columns[*target.number].name,
                         fmt::format("drift: {}, within: {}%", column, limit));
  }
  if (!files_of(table)->manifests)
    remedies.add(
        "source:\n  manifest: \"{file}.manifest.json\"  # new files then wait for the sender's: see elek "
        "manifest");
  return std::move(remedies.all);
}

}  // namespace elek::drill
