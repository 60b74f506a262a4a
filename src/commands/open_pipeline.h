#pragma once

#include "commands/copy/databases.h"

namespace elek {

// It reads each file once, so all that are opened with it have the same contracts.
ContractReader contract_files();

// A pipeline with its sources, checks and models. Anything wrong in it is a usage Error. Paths in the
// document are relative to `folder`, and `store`, unless empty, takes the place of its own.
Pipeline open_pipeline(Setting document, const std::filesystem::path& folder, const std::string& store,
                       const ContractReader& contract_at = contract_files(),
                       const Catalogues& catalogues = {});

// The tables of `databases` as a pipeline has them, in the ledger's form.
ledger::Copies copies_in(const Pipeline& pipeline);

}  // namespace elek
