#pragma once

#include "spec/pipeline.h"

namespace elek {

// A pipeline with its sources, checks and models. Anything wrong in it is a usage Error. Paths in the
// document are relative to `folder`, and `store`, unless empty, takes the place of its own.
Pipeline open_pipeline(
    Setting document, const std::filesystem::path& folder, const std::string& store,
    const ContractReader& contract_at = [](const std::filesystem::path& file) {
      return read_contract(file);
    });

}  // namespace elek
