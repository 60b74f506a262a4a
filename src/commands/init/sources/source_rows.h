#pragma once

#include "commands/init/draft/draft.h"
#include "feeds/database/client.h"

namespace elek {

// Holds the draft of a catalogue against the rows of the table that the client has begun to read, and loosens
// the types that they break.
void try_source_rows(Draft& draft, database::Client& client, std::span<const database::SourceColumn> columns,
                     bool is_key_given, Session& session);

}  // namespace elek
