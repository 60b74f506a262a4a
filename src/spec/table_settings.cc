// One entry of the pipeline's `tables`.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unicode.h"
#include "spec/pipeline.h"
#include "types/expr/parser.h"

namespace elek {
namespace {

MergePolicy read_merge_policy(const Setting& table, const TableContract& contract, UsualPolicy usual) {
  MergePolicy policy = usual(table.at("source"), !contract.key.empty());
  if (const Setting* on_change = table.find("on_change"))
    policy.on_change =
        on_change->choice<OnChange>({{"conflict", OnChange::conflict}, {"update", OnChange::update}});
  if (const Setting* replace = table.find("replace"))
    policy.replace = replace->choice<Replace>(
        {{"none", Replace::none}, {"file", Replace::file}, {"table", Replace::table}});
  if (const Setting* version = table.find("version")) {
    policy.version = contract.column_named(*version);
    if (policy.on_change != OnChange::update)
      version->fail("a version only decides between updates", "add on_change: update");
  }
  if (policy.on_change == OnChange::update && contract.key.empty())
    table.at("on_change")
        .fail("without a key, no row can be an update of another",
              "mark a primaryKey in the contract, or set key");
  return policy;
}

BreakerSettings read_breaker(const Setting& setting, const TableContract& contract) {
  setting.allow_only({"max_rejected", "max_deleted", "min_rows", "scale", "allow"});
  BreakerSettings breaker;
  if (const Setting* share = setting.find("max_rejected")) breaker.max_rejected = share->share();
  if (const Setting* share = setting.find("max_deleted")) breaker.max_deleted = share->share();
  if (const Setting* rows = setting.find("min_rows")) breaker.min_rows = rows->count();
  if (const Setting* signs = setting.find("allow"))
    for (const Setting& sign : signs->items())
      breaker.allowed.insert(static_cast<Sign>(sign.index_in(sign_names)));
  if (const Setting* scale = setting.find("scale")) {
    breaker.scale = contract.columns_named(*scale);
    for (const std::size_t column : breaker.scale)
      if (!contract.fields[column].column.type.is_numeric())
        scale->fail(contract.fields[column].column.name + " is no number, so it has no scale");
  }
  return breaker;
}

std::vector<RowRule> read_rules(const Setting& list, const TableSettings& table) {
  const std::vector<Column> columns = table.input.sent.columns();
  std::optional<Window> window = table.subject.window;
  if (window) window->column = table.input.protection.in_contract(window->column);
  std::vector<RowRule> rules;
  for (const Setting& entry : list.items()) {
    entry.allow_only({"name", "assert"});
    const Setting& name = entry.at("name");
    if (std::ranges::contains(rules, name.text(), &RowRule::name))
      name.fail("there are two rules named " + in_quotes(name.text()));
    const Setting& condition = entry.at("assert");
    rules.push_back({name.text(), std::string(trim(condition.spelling())),
                     parse_condition(condition, {columns, window})});
  }
  return rules;
}

Sequence read_sequence(const Setting& setting, const TableSettings& table) {
  setting.allow_only({"column", "by", "grace"});
  const TableContract& contract = table.input.contract;
  Sequence sequence{contract.column_named(setting.at("column"))};
  if (contract.fields[sequence.column].column.type.kind != Kind::integer)
    setting.at("column").expected("an integer column");
  if (const Setting* by = setting.find("by")) sequence.by = contract.columns_named(*by);
  if (table.subject.window) sequence.grace = table.subject.window->grace;
  if (const Setting* grace = setting.find("grace")) sequence.grace = grace->duration();
  return sequence;
}

ValidatorSettings read_validator(const Setting& setting) {
  ValidatorSettings settings{Endpoint::read(setting, {"retries", "rows_per_request"})};
  if (setting.shape() != Setting::Shape::map) return settings;
  if (const Setting* retries = setting.find("retries")) settings.retries = retries->count();
  if (const Setting* rows = setting.find("rows_per_request"))
    settings.rows_per_request = static_cast<std::size_t>(std::max<std::int64_t>(rows->count(), 1));
  return settings;
}

Subject read_history(const Setting& setting, const TableSettings& table) {
  if (table.input.contract.key.empty())
    setting.fail("without a key, no row is a version of another",
                 "mark a primaryKey in the contract, or set key");
  if (table.merge.on_change != OnChange::update && table.merge.replace == Replace::none)
    setting.fail("rows never change here, so they have no history", "add on_change: update, or replace");
  Subject history{table.subject.name + "_history", table.subject.target + "_history", table.subject.columns};
  for (const char* name : {"valid_from", "valid_to"}) {
    if (std::ranges::any_of(history.columns,
                            [&](const Column& column) { return equal_ignoring_case(column.name, name); }))
      setting.fail(fmt::format("the history needs the name {} for a column of its own", name),
                   "give the contract's column another physicalName");
    history.columns.push_back({name, {Kind::timestamp}});
  }
  return history;
}

void read_sender(const Setting& source, const std::string& name, TableSettings& settings) {
  settings.sender = name;
  if (!name.empty()) settings.input.shaping.name_sender(name);
  settings.merge.is_shared = !name.empty();
  if (const Setting* every = source.find("every")) {
    settings.every = every->duration();
    if (settings.every == 0) every->expected("longer than 0");
  }
  if (const Setting* optional = source.find("optional")) settings.is_optional = optional->flag();
}

}  // namespace

std::string read_target(const Setting& entry) {
  const Setting* into = entry.find("into");
  std::string target = into != nullptr ? into->text() : entry.name();
  constexpr std::array<std::string_view, 11> views{
      "elek_offsets",   "elek_messages", "elek_missing", "elek_steps",  "elek_waivers",   "elek_incidents",
      "elek_decisions", "elek_runs",     "elek_batches", "elek_checks", "elek_quarantine"};
  const std::string lowered = to_lower(target);
  if (target.empty() || lowered.starts_with("_elek_") || lowered.starts_with("sqlite_") ||
      std::ranges::contains(views, lowered))
    entry.fail_at_name(in_quotes(target) + " cannot name a table, as elek or the store uses it");
  return target;
}

void allow_table_keys(const Setting& table) {
  table.allow_only({"contract",  "source",  "into",    "adopt",    "key",      "ignore",
                    "on_change", "version", "replace", "window",   "rules",    "validator",
                    "on_error",  "breaker", "checks",  "sequence", "undo_for", "history",
                    "derive",    "protect", "sources", "tags"});
}

Window read_window(const Setting& setting, const TableContract& contract) {
  setting.allow_only({"column", "every", "timezone", "grace", "late"});
  Window window{.column = contract.column_named(setting.at("column"))};
  window.kind = contract.fields[window.column].column.type.kind;
  if (window.kind != Kind::date && window.kind != Kind::timestamp)
    setting.at("column").expected("a date or timestamp column");
  if (const Setting* every = setting.find("every")) {
    window.every = every->choice<Period>(
        {{"hour", Period::hour}, {"day", Period::day}, {"week", Period::week}, {"month", Period::month}});
    if (window.every == Period::hour && window.kind == Kind::date) every->fail("a date column has no hours");
  }
  if (const Setting* zone = setting.find("timezone")) window.set_zone(zone->zone());
  if (const Setting* grace = setting.find("grace")) window.grace = grace->duration();
  if (const Setting* late = setting.find("late"))
    window.quarantine_late = late->choice<bool>({{"load", false}, {"quarantine", true}});
  return window;
}

MergePolicy policy_of_files(const Setting& /*source*/, bool has_key) {
  return {.replace = has_key ? Replace::none : Replace::file};
}

TableSettings read_table(const Setting& table, const Contract& document, std::vector<std::string>& warnings,
                         UsualPolicy usual, const std::string& sender) {
  allow_table_keys(table);
  const Setting& source = table.at("source");
  for (const Error& fault : document.faults) warnings.push_back(fault.describe());
  TableSettings settings{
      .place = table.place(),
      .input = read_input(document.table(table.name(), table.at("contract").place()), source, table)};
  const TableContract& contract = settings.input.contract;
  settings.subject = {table.name(), read_target(table), contract.columns()};
  settings.merge = read_merge_policy(table, contract, usual);
  if (const Protection& protection = settings.input.protection;
      settings.merge.version && protection.hashes(protection.in_contract(*settings.merge.version)))
    table.at("version").fail("hashes have no order, so a hashed column is no version");
  settings.input.spelling.tombstones_delete = settings.merge.on_change == OnChange::update;
  if (const Setting* adopt = table.find("adopt")) settings.adopt = adopt->flag();
  if (const Setting* window = table.find("window")) settings.subject.window = read_window(*window, contract);
  if (const Setting* sequence = table.find("sequence"))
    settings.sequence = read_sequence(*sequence, settings);
  if (const Setting* rules = table.find("rules")) settings.input.rules = read_rules(*rules, settings);
  if (const Setting* on_error = table.find("on_error"))
    settings.on_error = on_error->choice<OnError>(
        {{"breaker", OnError::breaker}, {"quarantine", OnError::quarantine}, {"halt", OnError::halt}});
  if (const Setting* breaker = table.find("breaker")) settings.breaker = read_breaker(*breaker, contract);
  settings.replace_is_given = table.find("replace") != nullptr;
  if (const Setting* validator = table.find("validator")) settings.validator = read_validator(*validator);
  if (const Setting* time = table.find("undo_for")) settings.undo_for = time->duration();
  if (const Setting* history = table.find("history"); history != nullptr && history->flag())
    settings.history = read_history(*history, settings);
  settings.team = document.team;
  if (const Setting* checks = table.find("checks")) settings.checks = *checks;
  if (const Setting* tags = table.find("tags")) settings.tags = tags->texts();
  read_sender(source, sender, settings);
  settings.entry = table;
  return settings;
}

std::vector<const Parent*> TableSettings::all_parents() const {
  std::vector<const Parent*> all;
  for (const auto* list : {&parents, &upheld_parents})
    for (const Parent& parent : *list) all.push_back(&parent);
  return all;
}

const TableSettings* TableSettings::find_sender(std::string_view name) const {
  if (sender == name) return this;
  const auto found = std::ranges::find(other_senders, name, &TableSettings::sender);
  return found != other_senders.end() ? &*found : nullptr;
}

const TableSettings& TableSettings::sender_or_first(std::string_view name) const {
  const TableSettings* found = find_sender(name);
  return found != nullptr ? *found : *this;
}

}  // namespace elek
