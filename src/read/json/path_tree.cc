#include "read/json/path_tree.h"

#include <algorithm>

#include "base/text.h"

namespace elek {

std::vector<std::string> steps_of(std::string_view name) {
  std::string dotted(name);
  if (name.contains('[') && !name.contains(" ["))
    dotted = replace_all(replace_all(dotted, "[", "."), "]", "");
  const std::vector<std::string_view> steps = split(dotted, '.');
  if (std::ranges::any_of(steps, [](std::string_view step) { return step.empty() || trim(step) != step; }))
    return {std::string(name)};
  return {steps.begin(), steps.end()};
}

PathTree& PathTree::add(std::span<const std::string> steps) {
  if (steps.empty()) return *this;
  const auto known = std::ranges::find(children, steps[0], &PathTree::key);
  return (known != children.end()
              ? *known
              : children.emplace_back(steps[0], path.empty() ? steps[0] : path + '.' + steps[0]))
      .add(steps.subspan(1));
}

void PathTree::index() {
  std::vector<std::vector<std::string>> labels;
  for (PathTree& child : children) {
    labels.push_back({child.key});
    child.index();
  }
  keys = ColumnNames(labels);
}

const PathTree* PathTree::child(std::string_view name) const {
  const std::size_t found = keys.find(name);
  return found != ColumnNames::none ? &children[found] : nullptr;
}

}  // namespace elek
