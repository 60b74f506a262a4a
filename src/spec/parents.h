#pragma once

#include "spec/pipeline.h"

namespace elek {

// Finds each relationship's parent among the tables, and puts parents first. A relationship that
// cannot be upheld is noted as not enforced.
void link_parents(std::vector<TableSettings>& tables);

void give_up(TableContract& contract, const Relationship& relationship, const std::string& why);

}  // namespace elek
