#include "spec/contract/compatibility.h"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include "base/text.h"

namespace elek {

namespace {

constexpr Steps tightening{
    "Expand: have every producer meet the new rule, while the contract only warns of it.",
    "Wait until no data that breaks it is in flight, in quarantine or due for a replay.",
    "Contract: make it a rule."};
constexpr Steps loosening{
    "Expand: give every consumer the new contract first, so that it accepts both forms.",
    "Only then let producers send what the old one refused."};
constexpr Steps adding{"Expand: add it as optional, and have every producer fill it.",
                       "Backfill the rows that lack it.", "Contract: make it required."};
constexpr Steps removing{
    "Expand: make it optional and deprecated in every consumer's contract, while producers still send it.",
    "Move every consumer off it.", "Contract: stop sending it, and remove it."};
constexpr Steps replacing{
    "Expand: add the new form as an optional column beside the old one, and have producers send both.",
    "Backfill it, and move every consumer over.", "Contract: remove the old column."};
constexpr Steps rekeying{"Expand: publish the new form as a new table, and load both (set \"into\").",
                         "Move every consumer over.", "Contract: retire the old table."};

// Whether every value of `narrow` is one of `wide`.
bool fits(Type narrow, Type wide) {
  if (narrow == wide || (wide.kind == Kind::text && narrow.kind != Kind::json)) return true;
  if (wide.kind == Kind::real) return narrow.is_numeric();
  if (wide.kind == Kind::timestamp) return narrow.kind == Kind::date;
  if (narrow.kind == Kind::integer) narrow = {Kind::decimal, 19, 0};
  if (wide.kind == Kind::integer) wide = {Kind::decimal, 18, 0};
  return narrow.kind == Kind::decimal && wide.kind == Kind::decimal && narrow.scale <= wide.scale &&
         narrow.precision - narrow.scale <= wide.precision - wide.scale;
}

struct TypedTest {
  const Rule& rule;
  const Test& test;
  Type type;
};

bool includes(const ValueList& all, const ValueList& some) {
  const std::set<std::string_view> known(all.texts.begin(), all.texts.end());
  return std::ranges::all_of(some.texts, [&](const std::string& text) { return known.contains(text); });
}

bool implies(const Bound& ours, Type our_type, const Bound& theirs, Type their_type) {
  if (ours.upper != theirs.upper) return false;
  if (our_type.kind == their_type.kind && our_type.scale == their_type.scale &&
      our_type.storage() == Storage::exact)
    return ours.upper ? ours.limit.exact() <= theirs.limit.exact()
                      : ours.limit.exact() >= theirs.limit.exact();
  if (!our_type.is_numeric() || !their_type.is_numeric()) return false;
  const double gap = to_double(theirs.limit, their_type) - to_double(ours.limit, our_type);
  return ours.upper ? gap >= 0 : gap <= 0;
}

// Whether whatever passes `ours` passes `theirs`. Patterns can only be compared by their spelling.
bool implies(const TypedTest& ours, const TypedTest& theirs) {
  if (ours.test.index() != theirs.test.index()) return false;
  if (const auto* bound = std::get_if<Bound>(&ours.test))
    return implies(*bound, ours.type, std::get<Bound>(theirs.test), theirs.type);
  if (const auto* size = std::get_if<SizeLimit>(&ours.test)) {
    const auto& other = std::get<SizeLimit>(theirs.test);
    return size->upper == other.upper &&
           (size->upper ? size->limit <= other.limit : size->limit >= other.limit);
  }
  if (const auto* list = std::get_if<OneOf>(&ours.test)) return includes(std::get<OneOf>(theirs.test), *list);
  if (const auto* present = std::get_if<Present>(&ours.test))
    return includes(present->missing, std::get<Present>(theirs.test).missing);
  return ours.rule.complaint == theirs.rule.complaint;
}

bool upholds(const Field& field, const Rule& rule, Type type) {
  return std::ranges::all_of(rule.tests, [&](const Test& test) {
    if (const auto* present = std::get_if<Present>(&test);
        present != nullptr && present->missing.texts.empty() && field.required)
      return true;
    return std::ranges::any_of(field.rules, [&](const Rule& own) {
      return !own.tolerance && std::ranges::any_of(own.tests, [&](const Test& own_test) {
        return implies({own, own_test, field.column.type}, {rule, test, type});
      });
    });
  });
}

// The rules that can only be there or not, by their wording, and whether each one stops data.
std::map<std::string, bool> whole_rules(const TableContract& table) {
  std::map<std::string, bool> rules;
  const auto add = [&](const Expectation& expected, const std::string& of) {
    const bool stops = expected.severity == Severity::error;
    rules[fmt::format("the {} that {} {}", stops ? "rule" : "warning", of, expected.threshold.describe())] =
        stops;
  };
  for (const std::size_t column : table.unique)
    rules["the rule that " + table.fields[column].column.name + " is unique"] = true;
  for (const Relationship& link : table.relationships)
    rules[fmt::format("the relationship of {} to {}({})", table.names_of(link.from), link.parent,
                      fmt::join(link.to, ", "))] = true;
  for (const RepeatCheck& check : table.repeat_checks)
    add(check.expectation, "duplicateValues of " + table.names_of(check.columns));
  for (const Field& field : table.fields)
    for (const Rule& rule : field.rules)
      if (rule.tolerance)
        add(*rule.tolerance, fmt::format("{} of {} ({})", rule.name, field.column.name, rule.complaint));
  for (const TableCheck& check : table.checks) {
    const auto* query = std::get_if<TableCheck::Query>(&check.measure);
    add(check.expectation, query != nullptr             ? fmt::format("({})", trim(query->sql))
                           : check.measure.index() == 0 ? "rowCount"
                                                        : "the age in seconds");
  }
  return rules;
}

bool is_same(const Field& before, const Field& after) {
  return equal_ignoring_case(before.column.name, after.column.name) ||
         (!before.id.empty() && before.id == after.id) ||
         std::ranges::contains(after.labels, before.column.name);
}

class Comparer {
 public:
  void compare_tables(const TableContract& before, const TableContract& after) {
    if (to_lower(before.names_of(before.key)) != to_lower(after.names_of(after.key)))
      changes.push_back({after.name,
                         fmt::format("the key changes from ({}) to ({})", before.names_of(before.key),
                                     after.names_of(after.key)),
                         true, true, rekeying});
    compare_members(after.name, before.fields, after.fields);
    const auto old_rules = whole_rules(before);
    const auto new_rules = whole_rules(after);
    for (const auto& [rule, stops] : new_rules)
      if (!old_rules.contains(rule))
        changes.push_back({after.name, "gains " + rule, stops, false, tightening});
    for (const auto& [rule, stops] : old_rules)
      if (!new_rules.contains(rule))
        changes.push_back({after.name, "loses " + rule, false, stops, loosening});
  }

  std::vector<ContractChange> changes;

 private:
  void compare_members(const std::string& owner, const std::vector<Field>& before,
                       const std::vector<Field>& after) {
    std::set<const Field*> matched;
    for (const Field& old : before) {
      auto now =
          std::ranges::find(after, old.column.name, [](const Field& field) { return field.column.name; });
      if (now == after.end())
        now = std::ranges::find_if(after, [&](const Field& field) { return is_same(old, field); });
      if (now == after.end()) {
        changes.push_back({owner + '.' + old.column.name,
                           old.required ? "a required column is removed" : "an optional column is removed",
                           false, old.required, removing});
        continue;
      }
      matched.insert(&*now);
      compare_fields(owner + '.' + now->column.name, old, *now);
    }
    for (const Field& field : after)
      if (!matched.contains(&field))
        changes.push_back({owner + '.' + field.column.name,
                           field.required ? "a required column is added" : "an optional column is added",
                           field.required, false, adding});
  }

  void compare_flag(const std::string& path, const std::string& what, bool before, bool after) {
    if (before != after)
      changes.push_back({path, (after ? "becomes " : "is no longer ") + what, after, before,
                         after ? tightening : loosening});
  }

  void compare_rules(const std::string& path, const Field& before, const Field& after) {
    std::map<std::string, ContractChange> by_rule;
    for (const Rule& rule : after.rules)
      if (!rule.tolerance && !upholds(before, rule, after.column.type))
        by_rule[rule.name] = {path, fmt::format("{}: now refuses a value that {}", rule.name, rule.complaint),
                              true, false, tightening};
    for (const Rule& rule : before.rules) {
      if (rule.tolerance || upholds(after, rule, before.column.type)) continue;
      const auto [change, is_new] =
          by_rule.try_emplace(rule.name, ContractChange{path, rule.name + ": ", false, true, loosening});
      change->second.what += fmt::format("{}now allows a value that {}", is_new ? "" : "; ", rule.complaint);
      change->second.widens = true;
      if (!is_new)
        change->second.steps = {
            "Expand: give every consumer a contract that allows both the old and the new values.",
            "Move every producer to the new ones.", "Contract: refuse the old ones."};
    }
    for (auto& [name, change] : by_rule) changes.push_back(std::move(change));
  }

  void compare_fields(const std::string& path, const Field& before, const Field& after) {
    if (!equal_ignoring_case(before.column.name, after.column.name))
      changes.push_back({path, "is renamed from " + before.column.name,
                         !std::ranges::contains(after.labels, before.column.name),
                         !std::ranges::contains(before.labels, after.column.name), replacing});
    const Type old_type = before.column.type;
    const Type new_type = after.column.type;
    if (before.nesting != after.nesting)
      return changes.push_back(
          {path, "changes its shape", !after.takes_any_json(), !before.takes_any_json(), replacing});
    if (old_type != new_type)
      changes.push_back({path,
                         fmt::format("the type changes from {} to {}, so a stored table must be migrated",
                                     old_type.name(), new_type.name()),
                         !fits(old_type, new_type), !fits(new_type, old_type), replacing});
    const auto reading = [](const Field& field) {
      return fmt::format("{} in {}", field.pattern ? field.pattern->spelling() : "ISO 8601",
                         field.zone.value_or(Zone{}).name());
    };
    if (reading(before) != reading(after))
      changes.push_back({path, fmt::format("is read as {}, no longer as {}", reading(after), reading(before)),
                         true, true, replacing});
    compare_flag(path, "required", before.required, after.required);
    compare_flag(path, "a list of unique items", before.unique_items, after.unique_items);
    compare_rules(path, before, after);

    if (after.nesting == Nesting::object) return compare_members(path, before.children, after.children);
    compare_flag(path, "a list of typed items", !before.children.empty(), !after.children.empty());
    for (const auto& [old, now] : std::views::zip(before.children, after.children))
      compare_fields(path + "[]", old, now);
  }
};
}  // namespace

std::vector<ContractChange> compare_contracts(const Contract& before, const Contract& after) {
  const auto counterpart = [](const Contract& contract, const TableContract& table) {
    return std::ranges::find_if(contract.tables, [&](const TableContract& other) {
      return other.is_called(table.name) || other.is_called(table.physical_name);
    });
  };
  Comparer comparer;
  for (const TableContract& table : before.tables) {
    if (const auto now = counterpart(after, table); now != after.tables.end()) {
      comparer.compare_tables(table, *now);
    } else {
      comparer.changes.push_back({table.name, "the table is removed", true, true, removing});
    }
  }
  for (const TableContract& table : after.tables)
    if (counterpart(before, table) == before.tables.end())
      comparer.changes.push_back({table.name, "a table is added"});
  return std::move(comparer.changes);
}

}  // namespace elek
