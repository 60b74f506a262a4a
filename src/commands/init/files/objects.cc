#include "commands/init/files/objects.h"

#include <re2/re2.h>

#include <ranges>

#include "read/json/json_members.h"
#include "read/xml/xml_shape.h"

namespace elek {
namespace {

// What the samples have at one path.
struct NestedShape {
  std::string path;
  bool has_others = false;  // than objects, or keys that cannot be steps of a path
  bool has_text = false;    // as an element of XML may have beside its attributes
  std::int64_t objects = 0;
  std::int64_t members = 0;
  std::vector<NestedShape> children;

  void add(const JsonMember& value, const std::string& unnest, Chunk& chunk, bool is_element = false);
  // Keys that come and go are a map's.
  [[nodiscard]] bool has_fixed_keys() const {
    return !has_others && !children.empty() && (has_text || 4 * members >= objects * std::ssize(children));
  }
  void list_columns(const std::string& unnest, std::vector<SampleColumn>& columns) const {
    if (has_fixed_keys() || (!children.empty() && (unnest + '.').starts_with(path + '.'))) {
      if (has_text) columns.push_back({.originals = {path}, .path = path});
      for (const NestedShape& child : children) child.list_columns(unnest, columns);
    } else {
      columns.push_back({.originals = {path}, .path = path});
    }
  }
};

void NestedShape::add(const JsonMember& value, const std::string& unnest, Chunk& chunk, bool is_element) {
  constexpr std::size_t keys_max = 50;
  static const RE2 plain_key(R"([\pL_]([\pL\d_ -]*[\pL\d_])?)");
  if (value.value.is_null()) return;
  if (chunk.is_of_xml && value.form != CellForm::nested) return void(has_text = true);
  const bool is_the_list = path == unnest && !is_element && value.json.starts_with('[');
  std::vector<JsonMember> inner;
  if (value.form != CellForm::nested || (!is_the_list && !value.json.starts_with('{')) ||
      std::ranges::count(path, '.') > 3 || !split_json(value.json, chunk, inner))
    return void(has_others = true);
  objects += is_the_list ? 0 : 1;
  for (const JsonMember& member : inner) {
    if (is_the_list) {
      add(member, unnest, chunk, true);
      continue;
    }
    if (chunk.is_of_xml && member.key == xml_text) {
      (&member == inner.data() ? has_text : has_others) = true;
      continue;
    }
    auto child = std::ranges::find(children, path + '.' + member.key, &NestedShape::path);
    if (child == children.end() && (children.size() == keys_max || !RE2::FullMatch(member.key, plain_key)))
      return void(has_others = true);
    if (child == children.end()) child = children.insert(child, {path + '.' + member.key});
    ++members;
    child->add(member, unnest, chunk);
  }
}

}  // namespace

void open_objects(Samples& samples, const Resources& resources) {
  std::vector<std::vector<std::string>> labels;
  std::vector<NestedShape> roots;
  for (const SampleColumn& column : samples.columns) {
    labels.push_back(column.originals);
    const std::string& name = column.originals[0];
    // Beside a key "a.b", no path leads into "a".
    const bool is_shadowed = std::ranges::any_of(samples.columns, [&](const SampleColumn& other) {
      return other.originals[0].starts_with(name + '.');
    });
    roots.push_back({name, is_shadowed || name.find_first_of(".[") != std::string::npos});
  }
  const ColumnNames names(labels);
  for (const std::string& file : samples.files)
    scan_sample(*samples.named, file, names, samples.options, resources, [&](Chunk& chunk) {
      for (const auto [root, cells] : std::views::zip(roots, chunk.columns)) {
        root.has_others = root.has_others || cells.typed || cells.forms.empty();
        for (std::size_t row = 0;
             (!root.has_others || root.path == samples.unnest) && row < cells.forms.size(); ++row)
          if (const Value value = cells.values[row]; !value.is_null())
            root.add({{}, value.text(), value, cells.forms[row]}, samples.unnest, chunk);
      }
    });
  const std::vector<SampleColumn> whole = std::exchange(samples.columns, {});
  for (const auto [root, column] : std::views::zip(roots, whole)) {
    const std::size_t first = samples.columns.size();
    root.list_columns(samples.unnest, samples.columns);
    if (samples.columns[first].path == root.path) samples.columns[first] = column;
  }
}

}  // namespace elek
