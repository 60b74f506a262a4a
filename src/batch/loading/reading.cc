#include "batch/loading/reading.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/text.h"
#include "ledger/json.h"
#include "ledger/tables/overview.h"

namespace elek {
namespace {

using Readings = std::map<std::string, std::string>;

// Without one of these, the rows that it is for are rejected.
constexpr auto only_admit =
    std::to_array<const char*>({"decimal_mark", "date_order", "encoding", "repeated_hour"});

Readings readings_of(const TableSettings& sender) {
  Readings all;
  const auto note = [&](const std::string& name, const std::string& text) {
    all[name] = fmt::format("{:x}", hash_of(text));
  };
  const Input& input = sender.input;
  for (const ComputedColumn& each : input.shaping.cleaned)
    note("clean." + to_lower(input.sent.fields[each.column].column.name), each.text);
  for (const ComputedColumn& each : input.shaping.derived)
    note("derive." + to_lower(input.sent.fields[each.column].column.name),
         each.reads_sender ? each.text + '\n' + sender.sender : each.text);
  if (!sender.entry) return all;
  const Setting& source = sender.entry->at("source");
  const bool has_times = std::ranges::any_of(
      input.sent.fields, [](const Field& field) { return field.column.type.kind == Kind::timestamp; });
  for (const Setting& key : source.entries())
    if (key.name() == "null_values" || (key.name() == "timezone" && has_times && key.spelling() != "UTC") ||
        std::ranges::contains(only_admit, key.name()))
      note(key.name(), key.outline());
  return all;
}

// By the id of the first batch that was read under each.
using Periods = std::map<std::int64_t, Readings>;

Periods periods_of(const ledger::SourceEntry& source) {
  return from_json_cell<Periods>(SqlValue::unless_empty(source.reading));
}

std::set<std::int64_t> batches_in(LedgerPort& transaction, const ledger::SourceEntry& source,
                                  const Periods& periods, std::int64_t first_id, std::string_view state) {
  const auto next = periods.upper_bound(first_id);
  return ledger::batches_between(
      transaction, source.id, state, first_id,
      next != periods.end() ? next->first : std::numeric_limits<std::int64_t>::max());
}

void write_periods(LedgerPort& transaction, const ledger::SourceEntry& source, const Periods& periods) {
  Periods joined;
  for (const auto& [first_id, readings] : periods)
    if (joined.empty() || joined.rbegin()->second != readings)
      joined[joined.empty() ? 0 : first_id] = readings;
  if (json_text(joined) != source.reading) ledger::note_reading(transaction, source.id, json_text(joined));
}

std::vector<std::string> changes_since(Readings before, const TableSettings& sender,
                                       const ledger::StoredColumns& stored) {
  const Readings now = readings_of(sender);
  const auto is_of_a_stored_column = [&](const std::string& name) {
    const std::string column = name.substr(name.find('.') + 1);
    return !name.contains('.') || (stored.contains(column) && sender.input.sent.find(column));
  };
  std::vector<std::string> changed;
  for (const auto& [name, hash] : now) {
    const auto known = before.extract(name);
    if (known ? known.mapped() != hash
              : !std::ranges::contains(only_admit, name) && is_of_a_stored_column(name))
      changed.push_back(name);
  }
  for (const auto& [name, hash] : before)
    if (!std::ranges::contains(only_admit, name) && is_of_a_stored_column(name)) changed.push_back(name);
  return changed;
}

bool is_steady(const TableSettings& sender, const ledger::SourceEntry& source) {
  return source.reading == json_text(Periods{{0, readings_of(sender)}});
}

}  // namespace

void note_reading(LedgerPort& transaction, const TableSettings& sender, const ledger::SourceEntry& source,
                  const ledger::StoredColumns& stored) {
  if (is_steady(sender, source)) return;
  const Periods before = periods_of(source);
  Periods periods;
  for (const auto& [first_id, readings] : before) {
    if (batches_in(transaction, source, before, first_id, "committed").empty() &&
        batches_in(transaction, source, before, first_id, "undone").empty())
      continue;
    // What has changed without a bearing on its rows counts as theirs.
    Readings& own = periods[first_id] = readings_of(sender);
    for (const std::string& name : changes_since(readings, sender, stored))
      readings.contains(name) ? void(own[name] = readings.at(name)) : void(own.erase(name));
  }
  periods[ledger::last_batch_id(transaction, source.id) + 1] = readings_of(sender);
  write_periods(transaction, source, periods);
}

// An undone batch may come back as it was read.
void settle_reading(LedgerPort& transaction, const TableSettings& sender, const ledger::SourceEntry& source) {
  const Periods before = periods_of(source);
  Periods periods{{0, readings_of(sender)}};
  for (const auto& [first_id, readings] : before) {
    for (const std::int64_t id : batches_in(transaction, source, before, first_id, "undone")) {
      periods[id] = readings;
      periods[id + 1] = readings_of(sender);
    }
  }
  write_periods(transaction, source, periods);
}

std::set<std::string> changed_readings(LedgerPort& transaction, const TableSettings& sender,
                                       const ledger::SourceEntry& source, std::int64_t table_id,
                                       bool as_if_loaded) {
  std::set<std::string> changed;
  if (is_steady(sender, source)) return changed;
  const ledger::StoredColumns stored = ledger::read_columns(transaction, table_id);
  const Periods periods = periods_of(source);
  for (const auto& [first_id, readings] : periods)
    if (const auto names = changes_since(readings, sender, stored);
        !names.empty() &&
        (as_if_loaded || !batches_in(transaction, source, periods, first_id, "committed").empty()))
      changed.insert(names.begin(), names.end());
  return changed;
}

bool reshapes_keys(const TableSettings& sender, const std::set<std::string>& changed) {
  const Input& input = sender.input;
  std::set<std::size_t> columns = input.sources_of_key();
  columns.insert(input.sent.key.begin(), input.sent.key.end());
  return std::ranges::any_of(columns, [&](std::size_t index) {
    const Column& column = input.sent.fields[index].column;
    return std::ranges::any_of(changed, [&](const std::string& name) {
      return name.contains('.') ? name.ends_with('.' + to_lower(column.name))
                                : name != "null_values" && column.type.is_temporal();
    });
  });
}

std::string reload_command(const TableSettings& sender) {
  return fmt::format("reload {}{} --why REASON", shell_word(sender.name()),
                     sender.sender.empty() ? "" : " --source " + shell_word(sender.sender));
}

void warn_of_changed_readings(LedgerPort& transaction, const Pipeline& pipeline, Report& report) {
  const ledger::Overview overview = ledger::read_overview(transaction);
  for (const TableSettings& table : pipeline.tables) {
    const auto known = overview.find(to_lower(table.subject.target));
    if (table.pick != Pick::yes || known == overview.end()) continue;
    for (const TableSettings* sender : senders_of(table)) {
      const ledger::SourceEntry* source = known->second.source(sender->sender);
      if (source == nullptr) continue;
      if (const auto changed = changed_readings(transaction, *sender, *source, known->second.id);
          !changed.empty())
        report.warn(
            fmt::format("rows of {} were loaded before {} changed, and do not have it yet; run elek {}, with "
                        "--accept if they are right as they are",
                        sender->label(), fmt::join(changed, " and "), reload_command(*sender)));
    }
  }
}

}  // namespace elek
