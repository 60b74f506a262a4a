// The parts of a contract that refer to its tables by name (relationships and service levels), and its team.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "base/unicode.h"
#include "spec/contract/odcs.h"

namespace elek::odcs {
namespace {

struct Reference {
  std::string table;
  std::string column;
};

// "orders.id", or by ids "schema/orders_tbl/properties/id_col". Nothing for nested or remote values.
std::optional<Reference> resolve(const Contract& contract, const Setting& reference) {
  std::string_view text = reference.text();
  if (text.contains('#')) return std::nullopt;
  if (!text.contains('/')) {
    const auto parts = split(text, '.');
    if (parts.size() < 2) reference.expected("a reference such as customers.id");
    if (parts.size() > 2) return std::nullopt;
    return Reference{std::string(parts[0]), std::string(parts[1])};
  }
  const auto parts = split(text.substr(text.starts_with('/') ? 1 : 0), '/');
  if (parts.size() != 4) return std::nullopt;
  for (const TableContract& table : contract.tables)
    for (const Field& field : table.fields)
      if ((table.id == parts[1] || table.name == parts[1]) &&
          (field.id == parts[3] || std::ranges::contains(field.labels, parts[3])))
        return Reference{table.name, field.column.name};
  return std::nullopt;
}

void read_relationship(const Context& context, const Setting& entry, std::optional<std::size_t> own_column) {
  Relationship relationship{.place = entry.place()};
  bool resolved = true;
  if (own_column) {
    relationship.from.push_back(*own_column);
  } else {
    for (const Setting& item : entry.at("from").items()) {
      const auto from = resolve(context.contract, item);
      const auto column = from ? context.table.find(from->column) : std::nullopt;
      resolved &= column.has_value();
      if (column) relationship.from.push_back(*column);
    }
  }
  for (const Setting& item : entry.at("to").items()) {
    const auto to = resolve(context.contract, item);
    resolved &= to && (relationship.to.empty() || relationship.parent == to->table);
    if (!to) continue;
    relationship.parent = to->table;
    relationship.to.push_back(to->column);
  }
  const std::string columns = context.table.names_of(relationship.from);
  if (!resolved || relationship.to.empty())
    return context.not_enforced(entry, columns, "relationship",
                                "it refers to a nested value, another file or an unknown property");
  if (relationship.from.size() != relationship.to.size())
    entry.fail(R"("from" and "to" have different numbers of columns)");
  context.enforced(entry, columns, "relationship",
                   fmt::format("each row, against {}({}) if that is loaded too", relationship.parent,
                               fmt::join(relationship.to, ", ")));
  context.table.relationships.push_back(std::move(relationship));
}

std::optional<double> seconds_of(const Setting& level) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{{{"s sec second", 1},
                                                                      {"m min minute", 60},
                                                                      {"h hr hour", 3600},
                                                                      {"d day", 86'400},
                                                                      {"w wk week", 7 * 86'400},
                                                                      {"mo month", 31 * 86'400},
                                                                      {"y yr year", 366 * 86'400}}};
  const Setting* value = level.find("value");
  const Setting* unit = level.find("unit");
  if (value == nullptr) return std::nullopt;
  if (unit == nullptr)
    return parse_duration(value->text()).transform([](Micros length) {
      return static_cast<double>(length) / second;
    });
  std::string name = to_lower(unit->text());
  if (name.size() > 2 && name.ends_with('s')) name.pop_back();
  for (const auto& [names, seconds] : units)
    if (std::ranges::contains(split(names, ' '), name)) return value->number() * seconds;
  return std::nullopt;
}

void read_freshness(const Context& context, const Setting& level, std::string_view element) {
  TableContract& table = context.table;
  const std::string& property = level.at("property").text();
  const auto column = table.find(element.substr(element.rfind('.') + 1));
  const auto seconds = seconds_of(level);
  const Kind kind = column ? table.fields[*column].column.type.kind : Kind::text;
  if (kind != Kind::date && kind != Kind::timestamp)
    return context.not_enforced(level, "", property,
                                "its element is no date or timestamp column of this table");
  const std::string& name = table.fields[*column].column.name;
  if (!seconds) return context.not_enforced(level, name, property, "elek does not know its unit");
  context.enforced(level, name, property, "the table: its newest value must be recent enough");
  table.checks.push_back(
      {TableCheck::Freshness{*column}, {"freshness", Threshold::at_most(*seconds)}, level.place()});
}

void note_other_level(Contract& contract, const Setting& level) {
  // These speak of the sender's service and support, and not of rows. Each has a short name too.
  const auto descriptions = split(
      "availability av throughput th generalavailability ga endofsupport es endoflife el timetodetect td "
      "timetonotify tn timetorepair tr",
      ' ');
  const auto promises = split("frequency fy retention re errorrate er timeofavailability", ' ');
  const std::string& written = level.at("property").text();
  const std::string property = replace_all(replace_all(to_lower(written), " ", ""), "_", "");
  if (std::ranges::contains(descriptions, property)) return;
  const auto near =
      nearest(property, std::array<std::string_view, 4>{"latency", "freshness", "frequency", "retention"});
  const std::string why = std::ranges::contains(promises, property)
                              ? "of the service levels, elek checks only latency"
                              : fmt::format("elek knows no such service level{}",
                                            near ? fmt::format("; did you mean \"{}\"?", *near) : "");
  for (TableContract& table : contract.tables)
    Context{contract, table, false}.not_enforced(level, "", written, why);
}

}  // namespace

void read_relationships(Contract& contract, const Setting& schema) {
  for (std::size_t index = 0; index < contract.tables.size(); ++index) {
    const Context context{contract, contract.tables[index], false};
    const Setting& object = schema.items()[index];
    const auto read_all = [&](const Setting& owner, std::optional<std::size_t> column) {
      if (const Setting* entries = owner.find("relationships"))
        for (const Setting& entry : entries->items()) read_relationship(context, entry, column);
    };
    read_all(object, std::nullopt);
    for (std::size_t column = 0; column < context.table.fields.size(); ++column)
      read_all(object.at("properties").items()[column], column);
  }
}

void read_service_levels(Contract& contract, const Setting& document) {
  const Setting* levels = document.find("slaProperties");
  if (levels == nullptr) return;
  for (const Setting& level : levels->items()) {
    const std::string property = to_lower(level.at("property").text());
    if (property != "freshness" && property != "latency" && property != "ly") {
      note_other_level(contract, level);
      continue;
    }
    const Setting* named =
        level.find("element") != nullptr ? level.find("element") : document.find("slaDefaultElement");
    const std::string elements = named != nullptr ? named->text() : "";
    for (const std::string_view element : split(elements, ',')) {
      const std::string_view owner = trim(element.substr(0, element.find('.')));
      const auto owns = [&](const TableContract& table) { return table.is_called(owner); };
      const bool has_owner = std::ranges::any_of(contract.tables, owns);
      for (TableContract& table : contract.tables)
        if (!has_owner || owns(table))
          read_freshness({contract, table, false}, level,
                         has_owner || !element.contains('.') ? trim(element) : "");
    }
  }
}

void read_team(Contract& contract, const Setting& document) {
  const Setting* members = document.find("team");
  if (members != nullptr && members->shape() == Setting::Shape::map) members = members->find("members");
  if (members == nullptr || members->shape() != Setting::Shape::list) return;
  for (const Setting& member : members->items()) {
    if (member.shape() != Setting::Shape::map || member.find("dateOut") != nullptr) continue;
    const auto text = [&](std::string_view key) {
      return member.find(key) != nullptr ? member.at(key).spelling() : "";
    };
    contract.team.push_back({text(member.find("username") != nullptr ? "username" : "name"), text("role")});
  }
}

}  // namespace elek::odcs
