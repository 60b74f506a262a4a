// `elek release` of a table of `databases` that is held, as its source has changed.
#pragma once

#include "commands/copy/databases.h"
#include "commands/load/commands.h"

namespace elek {

// By its relation or its own name. Null if no such table is meant.
const TableSettings* find_changed_copy(const Pipeline& pipeline, const BatchChoice& choice);

// `open` gives the pipeline anew. It throws if the source has changed again, as nobody has seen that yet.
void accept_change(const TableSettings& table, const std::function<Pipeline(Catalogues)>& open,
                   const std::string& why, bool dry_run, Session& session);

}  // namespace elek
