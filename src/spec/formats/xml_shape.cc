#include "spec/formats/xml_shape.h"

#include <ranges>

#include "base/text.h"
#include "read/xml/xml_shape.h"

namespace elek {
namespace {

// All elements of a list have one shape.
PathTree& shape_at(PathTree& from, std::span<const std::string> steps) {
  PathTree* node = &from;
  for (const std::string& step : steps) {
    const auto alike = std::ranges::find_if(
        node->children, [&](const PathTree& child) { return equal_ignoring_case(child.key, step); });
    node = alike != node->children.end()
               ? &*alike
               : &node->add(std::array{std::ranges::all_of(step, is_digit) ? std::string(xml_item) : step});
  }
  return *node;
}

void add_shape_of(const Field& field, PathTree& node) {
  if (field.column.type.kind != Kind::json) node.column = 0;
  if (field.nesting == Nesting::array) {
    PathTree& items = shape_at(node, std::array{std::string(xml_item)});
    if (!field.children.empty()) add_shape_of(field.children[0], items);
  } else if (field.nesting == Nesting::object) {
    // An element with attributes is then an object anyway, so members that are single values have no say.
    for (const Field& member : field.children)
      if (member.nesting != Nesting::none)
        add_shape_of(member, shape_at(node, std::array{member.column.name}));
  }
}

}  // namespace

std::shared_ptr<const PathTree> xml_shape_for(std::span<const Field> fields, const Flattener::Plan& plan) {
  auto record = std::make_shared<PathTree>();
  std::vector<std::string> list;
  if (!plan.unnest.empty()) {
    list = steps_of(plan.unnest);
    shape_at(*record, list).is_asked_for = true;
  }
  const auto element = [&]() -> PathTree& {
    return shape_at(shape_at(*record, list), std::array{std::string(xml_item)});
  };
  if (!list.empty()) element();
  for (const auto [field, labels] : std::views::zip(fields, plan.labels)) {
    // A column's own name may be that of the element around its path, as in tags: tags.tag.
    const auto leads_further = [&](const std::string& label) {
      return std::ranges::any_of(labels, [&](const std::string& other) {
        return other.size() > label.size() &&
               equal_ignoring_case(other.substr(0, label.size() + 1), label + '.');
      });
    };
    for (const std::string& label : labels | std::views::filter(std::not_fn(leads_further))) {
      const std::vector<std::string> steps = steps_of(label.starts_with("$.") ? label.substr(2) : label);
      const bool is_in_the_list = !list.empty() && steps.size() >= list.size() &&
                                  std::equal(list.begin(), list.end(), steps.begin(), equal_ignoring_case);
      if (!is_in_the_list) add_shape_of(field, shape_at(*record, steps));
      if (!list.empty() && !label.starts_with("$."))
        add_shape_of(field, shape_at(element(), std::span(steps).subspan(is_in_the_list ? list.size() : 0)));
    }
  }
  record->index();
  return record;
}

}  // namespace elek
