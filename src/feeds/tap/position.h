// A tap has one state for all its streams, but each table commits on its own. So each keeps the state that it
// has reached, and the tap is given one that no table is behind.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

namespace elek::tap {

// One start of a tap.
struct Round {
  std::int64_t number = 0;
  std::string id;                    // two eleks may choose the same number
  std::string base;                  // the state that it was given
  std::vector<std::int64_t> tables;  // of which none is behind the base
};

struct Position {
  std::string basis;  // what it holds for
  Round round;
  std::int64_t step = 0;  // the STATE messages of the round so far
  std::string state;
  std::int64_t pieces = 0;
  std::string active_version;
  std::vector<std::string> columns;
  // For a table without a key: hashes of records that the tap will send again. They rise.
  std::vector<std::uint64_t> repeats;
  std::string complete_version;  // activated, but the tap failed afterwards
  std::string newest_version;    // that a record had, or that was activated
  std::vector<std::string> offered_fields;
};

void to_json(nlohmann::json& json, const Position& position);
void from_json(const nlohmann::json& json, Position& position);

// The next round of these tables, which have those positions. Its base is empty if it must start afresh.
Round next_round(std::span<const std::int64_t> tables, std::span<const Position> positions);

}  // namespace elek::tap
