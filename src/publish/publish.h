#pragma once

#include "publish/checks/check.h"
#include "publish/exports/exports.h"

namespace elek {

// The tables that do not fit their store, by name, each with the words that say so. Like those that are not
// picked, they are not read.
using UnfitTables = std::map<std::string, std::string>;

// Throws a usage Error for whatever is wrong with a check or model. It computes nothing.
void validate_checks(Transaction& transaction, const Pipeline& pipeline, const UnfitTables& unfit = {});

// Checks the tables, then builds and checks the models, all in one transaction. A model that fails,
// or lies downstream of a failure or a stopped batch, stays as it was. Returns what the pipeline exports.
std::vector<Exportable> publish(Store& store, const Pipeline& pipeline, std::int64_t run_id, Report& report,
                                const UnfitTables& unfit = {});

// What the last publication found, for `status`.
void read_publication(Transaction& transaction, const Pipeline& pipeline, Report& report);

// `elek waive`. `subject` may be empty.
void waive(Transaction& transaction, const Pipeline& pipeline, const std::string& check,
           const std::string& subject, const std::string& why, Report& report);

// `elek trace`: computes a model, and those that it reads, from the tables as they are. It writes nothing.
void trace_model(Transaction& transaction, const Pipeline& pipeline, const std::string& name,
                 std::int64_t rows_shown, Report& report);

}  // namespace elek
