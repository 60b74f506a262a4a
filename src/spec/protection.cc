#include "spec/protection.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "read/json/path_tree.h"
#include "spec/parents.h"

namespace elek {
namespace {

// Whether one column's value is part of the other's.
bool share_a_path(std::span<const std::string> labels, std::span<const std::string> others) {
  return std::ranges::any_of(std::views::cartesian_product(labels, others), [](const auto& pair) {
    const std::vector<std::string> one = steps_of(std::get<0>(pair));
    const std::vector<std::string> other = steps_of(std::get<1>(pair));
    return std::ranges::all_of(std::views::zip_transform(equal_ignoring_case, one, other), std::identity());
  });
}

}  // namespace

Protection::Protection(const Setting& setting, const TableContract& contract, const Shaping& shaping,
                       std::span<const std::vector<std::string>> labels) {
  constexpr std::size_t secret_bytes_min = 16;
  setting.allow_only({"secret", "hash", "drop", "reveal"});
  secret_ = setting.at("secret").text();
  if (secret_.size() < secret_bytes_min)
    setting.at("secret").fail(fmt::format("the secret needs at least {} characters", secret_bytes_min),
                              "make one with: openssl rand -hex 32");
  sealer_.emplace(secret_);
  const auto named = [&](const char* key) {
    return setting.find(key) != nullptr ? contract.columns_named(setting.at(key))
                                        : std::vector<std::size_t>();
  };
  hashed = named("hash");
  dropped = named("drop");
  std::ranges::sort(dropped);
  const std::vector<std::size_t> revealed = named("reveal");
  for (std::size_t column = 0; column < contract.fields.size(); ++column) {
    const std::string& name = contract.fields[column].column.name;
    if (std::ranges::count(hashed, column) + std::ranges::count(dropped, column) +
            std::ranges::count(revealed, column) >
        1)
      setting.fail(name + " is listed twice");
    if (drops(column) && std::ranges::contains(contract.key, column))
      setting.at("drop").fail(name + " is part of the key, so it must be stored", "list it under hash");
  }
  if (dropped.size() == contract.fields.size()) setting.at("drop").fail("no column would be left");
  refuse_leaks(contract, shaping, revealed);
  for (std::size_t open = 0; open < labels.size(); ++open)
    for (const auto* covered : {&hashed, &dropped})
      for (const std::size_t column : *covered)
        if (!covers(open) && !std::ranges::contains(revealed, open) &&
            share_a_path(labels[open], labels[column]))
          setting.fail(fmt::format("{} lies on the same path as {}, which is protected", labels[open][0],
                                   labels[column][0]),
                       "list it under protect's hash or drop, or under reveal if it may be stored as it is");
}

void Protection::refuse_leaks(const TableContract& contract, const Shaping& shaping,
                              std::span<const std::size_t> revealed) const {
  for (const auto* list : {&shaping.cleaned, &shaping.derived})
    for (const ComputedColumn& each : *list)
      for (const std::size_t read : each.value.columns())
        if (covers(read) && !covers(each.column) && !std::ranges::contains(revealed, each.column))
          throw Error(
              ErrorKind::usage,
              fmt::format("{} is computed from {}, which is protected",
                          contract.fields[each.column].column.name, contract.fields[read].column.name),
              each.place,
              "list it under protect's hash or drop, or under reveal if it may be stored as it is");
}

std::size_t Protection::in_contract(std::size_t stored) const {
  for (const std::size_t column : dropped) stored += column <= stored ? 1 : 0;
  return stored;
}

TableContract Protection::stored_contract(TableContract contract) const {
  for (const std::size_t column : hashed) {
    const Field& field = contract.fields[column];
    contract.fields[column] = {{field.column.name, {Kind::text}, field.column.secrecy},
                               field.labels,
                               field.id,
                               field.place,
                               field.required};
  }
  // Returns whether the column is still there.
  const auto renumber = [&](std::size_t& column) {
    const bool is_stored = !drops(column);
    column -= static_cast<std::size_t>(std::ranges::lower_bound(dropped, column) - dropped.begin());
    return is_stored;
  };
  const auto leave_out = [&](std::size_t column, const std::string& rule, const Place& place) {
    const std::string& name = contract.fields[column].column.name;
    std::erase_if(contract.notes,
                  [&](const RuleNote& note) { return note.column == name && note.rule == rule; });
    contract.notes.push_back(
        {place, name, rule, false, "it needs stored values, which protect does not keep"});
    return true;
  };
  std::erase_if(contract.unique, [&](std::size_t column) {
    return drops(column) && leave_out(column, "unique", contract.fields[column].place);
  });
  std::erase_if(contract.checks, [&](const TableCheck& check) {
    const auto* freshness = std::get_if<TableCheck::Freshness>(&check.measure);
    return freshness != nullptr && covers(freshness->column) &&
           leave_out(freshness->column, check.expectation.name, check.place);
  });
  for (const Relationship& link : std::exchange(contract.relationships, {})) {
    Relationship stored = link;
    if (std::ranges::all_of(stored.from, renumber)) {
      contract.relationships.push_back(std::move(stored));
    } else {
      give_up(contract, link, "it needs stored values, which protect does not keep");
    }
  }
  std::ranges::for_each(contract.key, renumber);
  std::ranges::for_each(contract.unique, renumber);
  for (TableCheck& check : contract.checks)
    if (auto* freshness = std::get_if<TableCheck::Freshness>(&check.measure)) renumber(freshness->column);
  contract.repeat_checks.clear();  // they are measured before anything is hashed
  for (const std::size_t column : std::views::reverse(dropped))
    contract.fields.erase(contract.fields.begin() + static_cast<std::ptrdiff_t>(column));
  return contract;
}

std::string Protection::open(std::string_view sealed) const {
  if (!sealer_) return std::string(sealed);
  if (auto plain = sealer_->open(sealed)) return std::move(*plain);
  throw Error(ErrorKind::usage, "the table's records were not sealed with this pipeline's secret", {},
              "give protect as it was when they were loaded");
}

}  // namespace elek
