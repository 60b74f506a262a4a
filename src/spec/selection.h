// --select and --exclude.
#pragma once

#include "spec/pipeline.h"

namespace elek {

// Each word is a name, a glob or tag:NAME, or several with commas between them. A table that is picked brings
// its parents along, and the models that read it. Throws a usage Error for a word that fits nothing.
void pick(Pipeline& pipeline, std::span<const std::string> select, std::span<const std::string> exclude);

// The table that has this name, or a history of this name; else null.
const TableSettings* table_behind(const Pipeline& pipeline, std::string_view subject);

}  // namespace elek
