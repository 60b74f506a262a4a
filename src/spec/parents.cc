#include "spec/parents.h"
#include <fmt/format.h>
#include <set>
#include "base/text.h"

namespace elek {

namespace {

bool descends_from(const std::vector<TableSettings>& tables, const TableSettings& table,
                   const std::string& ancestor) {
  std::set<std::string_view> seen{table.subject.name};
  for (std::vector open{&table}; !open.empty();) {
    const TableSettings* next = open.back();
    open.pop_back();
    for (const Parent* parent : next->all_parents())
      if (seen.insert(parent->name).second)
        open.push_back(&*std::ranges::find(tables, parent->name, &TableSettings::name));
  }
  return seen.contains(ancestor);
}

std::expected<Parent, std::string> find_parent(std::vector<TableSettings>& tables, const TableSettings& child,
                                               const Relationship& link) {
  const auto found = std::ranges::find_if(tables, [&](const TableSettings& table) {
    return table.input.contract.is_called(link.parent) ||
           equal_ignoring_case(table.subject.name, link.parent);
  });
  if (found == tables.end()) return std::unexpected("the pipeline does not load " + link.parent);
  if (descends_from(tables, *found, child.subject.name))
    return std::unexpected("it leads back to its own table, so no parent can load first");

  const TableContract& contract = found->input.contract;
  Parent parent{found->subject.name, found->subject.target, link.from};
  bool is_key = link.to.size() <= contract.key.size();
  for (std::size_t index = 0; index < link.to.size(); ++index) {
    if (link.is_upheld && !contract.find(link.to[index])) return std::unexpected("its column is not copied");
    const std::size_t column = contract.column_named(link.to[index], link.place);
    const Column& theirs = parent.to.emplace_back(contract.fields[column].column);
    const Column& ours = child.subject.columns[link.from[index]];
    const auto hashed_by = [](const Protection& protection, std::size_t stored) {
      return protection.hashes(protection.in_contract(stored)) ? protection.fingerprint() : "";
    };
    if (hashed_by(found->input.protection, column) != hashed_by(child.input.protection, link.from[index]))
      throw Error(ErrorKind::usage,
                  fmt::format("{} refers to {}.{}, but they are not hashed alike", ours.name, link.parent,
                              theirs.name),
                  link.place, "list both under protect's hash, with one secret");
    if (theirs.type.kind != ours.type.kind || theirs.type.scale != ours.type.scale)
      return std::unexpected(fmt::format("{} is {}, but {}.{} is {}", ours.name, ours.type.name(),
                                         link.parent, theirs.name, theirs.type.name()));
    is_key = is_key && contract.key[index] == column;
  }
  if (link.is_upheld) return parent;
  found->has_children = true;
  if (!is_key) found->referred_to.push_back(parent.to);
  return parent;
}

// An orphan's message would quote the parent's value.
bool refers_to_classified(const TableSettings& table) {
  return std::ranges::any_of(table.parents, [](const Parent& parent) {
    return std::ranges::contains(parent.to, Secrecy::sums, &Column::secrecy);
  });
}

void make_private(TableSettings& table) {
  table.input.make_private();
  table.subject.columns = table.input.contract.columns();
  if (table.history) std::ranges::copy(table.subject.columns, table.history->columns.begin());
}

}  // namespace

void give_up(TableContract& contract, const Relationship& relationship, const std::string& why) {
  for (RuleNote& note : contract.notes) {
    if (note.rule != "relationship" || note.place.line != relationship.place.line ||
        note.place.column != relationship.place.column)
      continue;
    note.enforced = false;
    note.how = why;
  }
}

void link_parents(std::vector<TableSettings>& tables) {
  for (TableSettings& table : tables) {
    for (const Relationship& link : table.input.contract.relationships) {
      if (auto parent = find_parent(tables, table, link)) {
        (link.is_upheld ? table.upheld_parents : table.parents).push_back(std::move(*parent));
      } else if (!link.is_upheld) {
        give_up(table.input.contract, link, parent.error());
      }
    }
  }
  std::set<std::string> placed;
  for (auto next = tables.begin(); next != tables.end(); ++next) {
    const auto ready = std::find_if(next, tables.end(), [&](const TableSettings& table) {
      return std::ranges::all_of(table.parents,
                                 [&](const Parent& parent) { return placed.contains(parent.name); });
    });
    std::rotate(next, ready, ready + 1);
    placed.insert(next->subject.name);
    if (refers_to_classified(*next)) make_private(*next);
  }
}

}  // namespace elek
