#include "commands/init/files/xml_samples.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/text.h"
#include "read/xml/xml_file.h"
#include "read/xml/xml_shape.h"

namespace elek {
namespace {

class XmlSurvey final : public XmlHandler {
 public:
  using Steps = std::vector<std::string>;

  void open(std::string_view name, Attributes attributes) override {
    constexpr std::size_t paths_max = 10'000;
    if (!open_.empty() && open_.back() != nullptr) open_.back()->names.emplace(name);
    path_.emplace_back(name);
    Seen* seen = paths_.size() < paths_max || paths_.contains(path_) ? &paths_[path_] : nullptr;
    const std::int64_t parent = open_.empty() || open_.back() == nullptr ? 0 : open_.back()->count;
    open_.push_back(seen);
    if (seen == nullptr) return;
    seen->repeats = (seen->count++ != 0 && seen->last_parent == parent) || seen->repeats;
    seen->last_parent = parent;
    for (const char** pair = attributes.pairs; *pair != nullptr; pair += 2)
      if (const std::string_view attribute = pair[0];
          !attribute.starts_with("xmlns") && !attribute.starts_with("xsi:"))
        seen->names.emplace(local_name(attribute));
  }

  void close(std::string_view /*name*/) override {
    path_.pop_back();
    open_.pop_back();
  }

  // The outermost of those that repeat, and of several such the one with the most values. An order with its
  // items is so one row. If nothing repeats, it is the element with the most fields.
  [[nodiscard]] Steps likeliest() const {
    const auto weight = [&](const auto& entry) {
      const auto& [path, seen] = entry;
      const bool is_a_list = seen.repeats && !seen.names.empty();
      for (Steps outer = path; outer.pop_back(), !outer.empty();)
        if (const auto found = paths_.find(outer);
            found != paths_.end() && (found->second.repeats || is_a_record(outer, found->second)))
          return std::pair(false, std::int64_t{-1});
      return std::pair(is_a_list, seen.count * std::ssize(seen.names) * 2 + (path.size() > 1 ? 1 : 0));
    };
    return paths_.empty() ? Steps() : std::ranges::max_element(paths_, {}, weight)->first;
  }

 private:
  struct Seen {
    std::int64_t count = 0;
    std::int64_t last_parent = 0;  // by the count of its path
    bool repeats = false;          // within one parent
    std::set<std::string> names;   // of its attributes and children
  };

  // A sample may have only one, within the element that holds them all.
  static bool is_a_record(const Steps& path, const Seen& seen) {
    return path.size() > 1 && to_lower(path[path.size() - 2]) == to_lower(path.back()) + 's' &&
           seen.names.size() > 1;
  }

  std::map<Steps, Seen> paths_;
  Steps path_;
  std::vector<Seen*> open_;
};

// `shape` is that of the value's place.
void note_lists(const JsonMember& value, PathTree& shape, Chunk& chunk) {
  std::vector<JsonMember> members;
  if (value.value.is_null() || value.form != CellForm::nested || !split_json(value.json, chunk, members))
    return;
  const bool is_a_list = value.json.starts_with('[');
  const bool takes_a_list = std::ranges::contains(shape.children, xml_item, &PathTree::key);
  PathTree& inner = is_a_list || takes_a_list ? shape.add(std::array{std::string(xml_item)}) : shape;
  for (const JsonMember& member : members)
    if (member.form == CellForm::nested && inner.children.size() < columns_max)
      note_lists(member, is_a_list ? inner : inner.add(std::array{member.key}), chunk);
}

}  // namespace

std::string find_xml_root(const ReadRequest& request) {
  constexpr int blocks_max = 256;
  XmlSurvey survey;
  XmlFile file(request, survey);
  for (int blocks = 0; blocks < blocks_max && file.step();) ++blocks;
  const XmlSurvey::Steps steps = survey.likeliest();
  const bool needs_slashes =
      std::ranges::any_of(steps, [](const std::string& step) { return step.contains('.'); });
  return needs_slashes ? fmt::format("/{}", fmt::join(steps, "/")) : fmt::to_string(fmt::join(steps, "."));
}

void find_xml_lists(Samples& samples, const Resources& resources) {
  auto shape =
      std::make_shared<PathTree>(samples.options.xml_shape ? *samples.options.xml_shape : PathTree());
  for (const std::string& file : samples.files)
    scan_sample(*samples.named, file, ColumnNames({}), samples.options, resources, [&](Chunk& chunk) {
      for (const Chunk::Origin& row : chunk.is_of_xml ? std::span(chunk.origins) : std::span<Chunk::Origin>())
        note_lists({{}, row.raw, Value::text(row.raw), CellForm::nested}, *shape, chunk);
    });
  shape->index();
  samples.options.xml_shape = std::move(shape);
}

}  // namespace elek
