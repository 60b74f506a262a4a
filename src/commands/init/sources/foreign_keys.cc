#include "commands/init/sources/foreign_keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <expected>
#include <ranges>

#include "base/append.h"
#include "base/unicode.h"

namespace elek {
namespace {

using database::ForeignKey;

bool leads_to(const std::vector<Draft>& drafts, const std::string& from, const std::string& table) {
  std::set<std::string> reached{from};
  for (std::size_t before = 0; std::exchange(before, reached.size()) != reached.size();)
    for (const Draft& draft : drafts)
      if (reached.contains(draft.samples.table))
        append_all(reached, std::views::transform(draft.links, &Draft::Link::parent));
  return reached.contains(table);
}

std::expected<Draft::Link, std::string> link_for(const ForeignKey& key, const Draft& child,
                                                 const Draft& parent, const std::vector<Draft>& drafts) {
  if (!key.is_upheld) return std::unexpected("the source has rows that break it, or has not checked it");
  if (leads_to(drafts, parent.samples.table, child.samples.table))
    return std::unexpected("it leads back to its own table, so no parent could load first");
  Draft::Link link{.parent = parent.samples.table};
  for (const auto [from, to] : std::views::zip(key.from, key.to)) {
    const auto own = child.find(from);
    const auto theirs = parent.find(to);
    if (!own || !theirs) return std::unexpected("one of its columns is not loaded");
    const Type type = child.properties[*own].column.type;
    const Column& target = parent.properties[*theirs].column;
    if (type.kind != target.type.kind || type.scale != target.type.scale)
      return std::unexpected(fmt::format("it joins {} with {}", type.name(), target.type.name()));
    link.from.push_back(*own);
    link.to.push_back(target.name);
  }
  return link;
}

}  // namespace

void draft_foreign_keys(std::vector<Draft>& drafts, const std::vector<ForeignKey>& keys,
                        const KnownPipeline& known, const std::string& url) {
  const auto draft_of = [&](const std::string& table) {
    return std::ranges::find(drafts, table, [](const Draft& draft) { return draft.samples.pattern; });
  };
  for (const ForeignKey& key : keys) {
    const auto child = draft_of(key.table);
    const auto drafted = draft_of(key.parent);
    const std::string columns = printable(fmt::to_string(fmt::join(key.from, ", ")));
    if (child == drafts.end()) {
      if (const auto table = known.table_of_relation(url, key.table); table && drafted != drafts.end())
        drafted->doubts.push_back(
            fmt::format("{} refers to it by {}; init changes no contract, so add that relationship there",
                        *table, columns));
      continue;
    }
    std::expected<Draft::Link, std::string> link = std::unexpected("the pipeline does not load that");
    if (drafted != drafts.end()) {
      link = link_for(key, *child, *drafted, drafts);
    } else if (const auto table = known.table_of_relation(url, key.parent)) {
      link = link_for(key, *child, known.outline_of(*table), drafts);
    }
    if (link) {
      child->decisions.emplace_back(
          fmt::format("{}: refers to {}", child->names_of(link->from), link->parent),
          "the source has that foreign key");
      child->links.push_back(std::move(*link));
    } else {
      child->doubts.push_back(fmt::format("left out the foreign key from {} to {}, as {}", columns,
                                          printable(key.parent), link.error()));
    }
  }
}

}  // namespace elek
