// Turns a pipeline's `databases` into entries of its `tables`, each with a contract.
#pragma once

#include "base/resources.h"
#include "ledger/tables/copies.h"
#include "spec/pipeline.h"

namespace elek {

// Where the tables of `databases` are learnt from.
struct Catalogues {
  std::function<ledger::Copies(const StoreSettings&)> known;
  bool asks_sources = false;  // else only one of which nothing is known is asked
  bool is_offline = false;    // and not even that
  bool peeks = false;         // small tables are read too, so that unchanged ones can rest
  // Whether a person accepts a change of this table's source.
  std::function<bool(const std::string& table, bool is_gone)> accepts;
  Resources resources;
};

struct CopiedTables {
  std::map<std::string, CopiedTable> tables;            // by name
  std::map<std::filesystem::path, Contract> contracts;  // by what the entries call them
  std::vector<std::pair<std::string, Error>> unreadable;
};

// Of an entry of `tables`.
bool has_no_source(const Setting& table);

// An entry of `tables` that has such a table's name, and no source of its own, lies above it.
CopiedTables add_copied_tables(Setting& document, const std::filesystem::path& folder,
                               const StoreSettings& store, const Catalogues& catalogues,
                               const ContractReader& contract_at);

}  // namespace elek
