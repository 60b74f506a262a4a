#include "results/drill.h"

#include <algorithm>

namespace elek {

bool Alarm::is_among(const std::vector<Alarm>& alarms) const {
  return std::ranges::any_of(alarms, [&](const Alarm& other) {
    return stage == other.stage && name == other.name && on == other.on && place == other.place;
  });
}

std::vector<std::pair<std::int64_t, std::int64_t>> TableDrill::unseen_bands() const {
  std::vector<std::pair<std::int64_t, std::int64_t>> bands;
  bool within = false;
  for (const Loss& loss : sweep) {
    if (!std::exchange(within, loss.impact == Impact::silent) && within) bands.emplace_back(loss.rows, 0);
    if (within) bands.back().second = loss.rows;
  }
  return bands;
}

std::int64_t DrillReport::count(Impact impact) const {
  std::int64_t found = 0;
  for (const TableDrill& table : tables)
    found += std::ranges::count(table.faults, impact, &FaultReport::impact);
  return found;
}

}  // namespace elek
