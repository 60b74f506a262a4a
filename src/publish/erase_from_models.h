#pragma once

#include <set>

#include "publish/models/definition.h"
#include "spec/pipeline.h"
#include "store/store.h"

namespace elek {

// Takes what was erased from these tables (by their names in the store, in lower case) out of the models,
// whatever their checks say. A model that was held back gains no row by it: it keeps only those of its rows
// that it would still have.
// `changed_rows`, unless null, gets how many of its rows each model has lost or changed.
// Returns all tables, histories and models that may have had the rows.
Catalog erase_from_models(Store& store, const Pipeline& pipeline, const std::set<std::string>& targets,
                          Report& report, std::map<std::string, std::int64_t>* changed_rows);

}  // namespace elek
