#pragma once

#include "commands/init/draft.h"

namespace elek {

// A plain name for a table or stream of the source, which no other draft has.
std::string free_table_name(const std::string& source, const std::vector<Draft>& drafts);

// A draft for each table of a database, or for those that are named. `folder` is the pipeline's.
std::vector<Draft> draft_from_catalogue(const std::string& url, const std::vector<std::string>& tables,
                                        const std::filesystem::path& folder, Session& session);

}  // namespace elek
