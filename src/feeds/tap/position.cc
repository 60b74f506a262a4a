#include "feeds/tap/position.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/security/crypto.h"

namespace elek::tap {

void to_json(nlohmann::json& json, const Position& position) {
  const Round& round = position.round;
  json = {{"tap", position.basis},
          {"round", {round.number, round.id, round.base, round.tables}},
          {"step", position.step},
          {"state", position.state},
          {"pieces", position.pieces},
          {"active_version", position.active_version},
          {"columns", position.columns},
          {"repeats", position.repeats},
          {"complete_version", position.complete_version},
          {"newest_version", position.newest_version},
          {"offered_fields", position.offered_fields}};
}

void from_json(const nlohmann::json& json, Position& position) {
  if (!json.contains("tap")) return;
  const nlohmann::json& round = json["round"];
  position = {json["tap"],
              {round[0], round[1], round[2], round[3]},
              json["step"],
              json["state"],
              json["pieces"],
              json["active_version"],
              json["columns"],
              json["repeats"],
              json["complete_version"],
              json.value("newest_version", json["active_version"]),
              json.value("offered_fields", json["columns"])};
}

Round next_round(std::span<const std::int64_t> tables, std::span<const Position> positions) {
  const Round& newest =
      std::ranges::max_element(positions, {}, [](const Position& one) { return one.round.number; })->round;
  Round next{newest.number + 1, random_hex(8), "", {tables.begin(), tables.end()}};
  if (!std::ranges::all_of(tables,
                           [&](std::int64_t table) { return std::ranges::contains(newest.tables, table); }))
    return next;
  // States of different rounds cannot be compared: each may be ahead in another stream.
  const bool all_took_part =
      std::ranges::all_of(positions, [&](const Position& one) { return one.round.id == newest.id; });
  next.base = all_took_part ? std::ranges::min_element(positions, {}, &Position::step)->state : newest.base;
  return next;
}

}  // namespace elek::tap
