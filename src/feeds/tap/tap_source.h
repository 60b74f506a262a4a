#pragma once

#include "batch/writing/source.h"
#include "feeds/tap/program.h"

namespace elek {

struct TapSettings {
  tap::Program program;
  std::string stream;
  std::string metadata = "{}";  // JSON, as is the state
  std::string first_state;
  bool is_snapshot = false;  // each run replaces the table
  Place place;
};

MergePolicy policy_of_taps(const Setting& source, bool has_key);
std::shared_ptr<const Source> read_tap_source(const Setting& table, const std::filesystem::path& folder,
                                              TableSettings& settings, std::vector<std::string>& warnings);

}  // namespace elek
