#pragma once

#include "commands/init/draft/draft.h"
#include "commands/init/init.h"
#include "commands/init/known_pipeline.h"

namespace elek {

// A plain name for a table or stream of the source, which no other table has.
std::string free_table_name(const std::string& source, const std::vector<Draft>& drafts,
                            const KnownPipeline& known);

// A draft for each table of the job's database, or for those that are named, unless the pipeline reads it
// already.
std::vector<Draft> draft_from_catalogue(const InitJob& job, const KnownPipeline& known, Session& session);

}  // namespace elek
