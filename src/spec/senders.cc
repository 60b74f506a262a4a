#include "spec/senders.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

bool has_entry(const Setting& map, std::string_view key) {
  return std::ranges::contains(map.entries(), key, &Setting::name);
}

// A default is no fault in a table that cannot have it.
void drop_what_needs_a_key(Setting& entry, const Setting& own, const Contract& contract) {
  const Setting* key = entry.find("key");
  if (key != nullptr ? !key->items().empty()
                     : !contract.table(entry.name(), entry.at("contract").place()).key.empty())
    return;
  for (const char* name : {"on_change", "version", "history"})
    if (!has_entry(own, name)) entry.erase(name);
}

Setting with_source(Setting table, Setting source, const Setting* defaults, const SourceRules& rules) {
  if (const Setting* usual = defaults != nullptr ? defaults->find("source") : nullptr) {
    Setting fitting = *usual;
    if (rules.fit_defaults != nullptr) rules.fit_defaults(source, fitting);
    // A table's own is the nearer, even if it is null.
    if (has_entry(table, "replace")) fitting.erase("replace");
    source.underlay(fitting);
  }
  // Some senders may send snapshots, and others changes.
  if (const Setting* replace = source.find("replace")) table.set("replace", *replace);
  table.set("source", std::move(source));
  return table;
}

void verify_senders(const Setting& table, const Setting& sources) {
  if (const Setting* source = table.find("source"))
    source->fail_at_name("a table has either source or sources", "give this one a name under sources");
  if (sources.entries().empty()) sources.expected("a set of senders, each with its name");
  for (const Setting& source : sources.entries()) {
    if (trim(source.name()).empty()) source.fail_at_name("a sender needs a name");
    if (source.shape() != Setting::Shape::map)
      source.expected("the keys of a source",
                      "under sources, each sender has a name, as in north: {files: ...}");
  }
}

}  // namespace

TableSettings read_senders(const Setting& table, const Setting* defaults, const SourceRules& rules,
                           const std::function<Contract(const Setting&)>& contract_of,
                           std::vector<std::string>& warnings) {
  allow_table_keys(table);  // before a misspelt "contract" is taken for a missing one
  Setting entry = table;
  if (defaults != nullptr) {
    allow_table_keys(*defaults);
    Setting usual = *defaults;
    if (table.find("source") != nullptr || table.find("sources") != nullptr) usual.erase("sources");
    if (table.find("source") != nullptr || table.find("sources") != nullptr ||
        usual.find("sources") != nullptr)
      usual.erase("source");
    if (entry.shape() == Setting::Shape::null) entry.overlay({Setting::Shape::map, entry.place()});
    entry.underlay(usual);
  }
  const Contract contract = contract_of(entry.at("contract"));
  if (defaults != nullptr) drop_what_needs_a_key(entry, table, contract);
  if (entry.find("sources") == nullptr)
    return read_table(with_source(entry, entry.at("source"), defaults, rules), contract, warnings,
                      rules.policy);

  const Setting sources = entry.at("sources");
  verify_senders(entry, sources);
  entry.erase("sources");
  std::vector<TableSettings> senders;
  senders.reserve(sources.entries().size());
  for (const Setting& given : sources.entries())
    senders.push_back(read_table(with_source(entry, given, defaults, rules), contract, warnings, rules.policy,
                                 given.name()));
  TableSettings first = std::move(senders.front());
  senders.erase(senders.begin());
  first.other_senders = std::move(senders);
  return first;
}

void share_with_senders(TableSettings& table) {
  for (TableSettings& other : table.other_senders) {
    other.subject = table.subject;
    other.history = table.history;
    other.parents = table.parents;
    other.has_children = table.has_children;
    other.referred_to = table.referred_to;
    other.is_exported = table.is_exported;
    if (table.input.masking) other.input.make_private();
  }
}

}  // namespace elek
