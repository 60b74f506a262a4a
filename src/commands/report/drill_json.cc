#include <fmt/format.h>

#include "commands/report/json.h"

namespace elek {
namespace {

// Without the noise that a difference of doubles has.
double difference(double from, double to) {
  return std::strtod(fmt::format("{:.10g}", to - from).c_str(), nullptr);
}

Json alarm_entry(const Alarm& alarm) {
  return {{"stage", alarm.stage},
          {"name", alarm.name},
          {"on", alarm.on},
          {"place", alarm.place},
          {"message", alarm.message}};
}

Json damage_entry(const ModelDamage& model) {
  Json moves = Json::array();
  for (const auto& [cell, clean, damaged] : model.moves)
    moves.push_back(
        {{"cell", cell}, {"clean", clean}, {"damaged", damaged}, {"by", difference(clean, damaged)}});
  return {{"served", model.served}, {"rows", model.rows},       {"clean_rows", model.clean_rows},
          {"cells", model.cells},   {"wrong", model.wrong},     {"missing", model.missing},
          {"extra", model.extra},   {"spoilt", model.spoilt()}, {"moves", moves}};
}

Json fault_entry(const FaultReport& fault) {
  Json entry{
      {"fault", fault.name},      {"description", fault.description},
      {"rows", fault.rows},       {"verdict", name_of(fault.impact)},
      {"models", Json::object()}, {"proposal", fault.proposal.empty() ? Json() : Json(fault.proposal)}};
  fault.fates.for_each(
      [&](std::string_view name, std::int64_t count) { entry["fates"][std::string(name)] = count; });
  for (const auto& [schedule, alarm, windows_later, delay] : fault.detections) {
    Json& caught = entry["caught"][schedule];
    if (!alarm) continue;
    caught = alarm_entry(*alarm);
    caught["windows_later"] = windows_later;
    caught["delay_seconds"] = delay / second;
  }
  for (const ModelDamage& model : fault.models) entry["models"][model.name] = damage_entry(model);
  return entry;
}

}  // namespace

Json to_document(const DrillReport& drill) {
  Json document{{"seed", drill.seed}, {"false_alarms", Json::array()}};
  for (const Impact impact : {Impact::absorbed, Impact::caught, Impact::silent})
    document[std::string(name_of(impact))] = drill.count(impact);
  for (const Alarm& alarm : drill.false_alarms) document["false_alarms"].push_back(alarm_entry(alarm));
  for (const auto& [name, runs, rows_read] : drill.schedules)
    document["schedules"][name] = {{"runs", runs}, {"rows_read", rows_read}};
  for (const TableDrill& table : drill.tables) {
    Json& entry = document["tables"][table.table] = {
        {"batch", table.batch},
        {"rows", table.rows},
        {"faults", Json::array()},
        {"sweep", Json::array()},
        {"unseen", Json::array()},
        {"sweep_proposal", table.sweep_proposal.empty() ? Json() : Json(table.sweep_proposal)}};
    for (const FaultReport& fault : table.faults) entry["faults"].push_back(fault_entry(fault));
    for (const auto& [rows, impact, caught_by] : table.sweep)
      entry["sweep"].push_back({{"rows", rows}, {"verdict", name_of(impact)}, {"caught_by", caught_by}});
    for (const auto& [from, to] : table.unseen_bands())
      entry["unseen"].push_back({{"from", from}, {"to", to}});
  }
  return document;
}

}  // namespace elek
