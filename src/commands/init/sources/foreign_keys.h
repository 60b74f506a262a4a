#pragma once

#include "commands/init/draft/draft.h"
#include "commands/init/known_pipeline.h"
#include "feeds/database/client.h"

namespace elek {

// Gives the drafts those of their database's foreign keys that elek can uphold, and names the others.
// `url` is the database's, as the pipeline has it.
void draft_foreign_keys(std::vector<Draft>& drafts, const std::vector<database::ForeignKey>& keys,
                        const KnownPipeline& known, const std::string& url);

}  // namespace elek
