#pragma once

#include "results/session.h"
#include "spec/input.h"

namespace elek {

// `elek manifest`: a file's totals as JSON, with the sums of these columns or else of all exact numbers
// outside the key.
std::string manifest_for(const Input& input, const File& opened, const std::string& file,
                         const std::vector<std::string>& summed, bool counts_repeats, Session& session);

}  // namespace elek
