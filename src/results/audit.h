#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "results/report.h"

namespace elek {

// What `elek verify` has found of one part of a table, history or model.
struct Audited {
  enum class Part : std::uint8_t { rows, totals, history, forgotten, model, exported };
  // What is `behind` awaits a run, and cannot be compared.
  enum class State : std::uint8_t { agrees, behind, differs, mended, accepted };

  std::string name;
  Part part;
  std::string difference;
  State state = difference.empty() ? State::agrees : State::differs;
  std::string destination;  // of an export
};

inline std::vector<Advice> advice_on_changed_rows(const std::string& table) {
  return {{fmt::format("Restore {} from a backup; or take it as it is", table),
           fmt::format("verify {} --accept --why TEXT", shell_word(table))},
          {"Or read all its batches again", fmt::format("reload {} --why TEXT", shell_word(table))}};
}

}  // namespace elek
