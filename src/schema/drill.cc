#include "schema/drill.h"

namespace elek {

std::optional<std::pair<std::int64_t, std::int64_t>> TableDrill::unseen_band() const {
  std::optional<std::pair<std::int64_t, std::int64_t>> band;
  for (const Loss& loss : sweep)
    if (loss.impact == Impact::silent) band = {band ? band->first : loss.rows, loss.rows};
  return band;
}

std::int64_t DrillReport::count(Impact impact) const {
  std::int64_t found = 0;
  for (const TableDrill& table : tables)
    found += std::ranges::count(table.faults, impact, &FaultReport::impact);
  return found;
}

}  // namespace elek
