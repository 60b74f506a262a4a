// What the ledger says of a table's sources, as far as it bears on what is made of the table.
#pragma once

#include "ledger/tables/overview.h"
#include "spec/pipeline.h"

namespace elek {

// Why it may lack rows; empty if it does not. An optional sender's trouble does not count.
std::string obstacle_of_sources(const TableSettings& table, const ledger::TableOverview& known,
                                std::span<const ledger::Failure> failures);

// Up to when its senders have sent, given that the first of them has up to `fastest`. One that is more than a
// window behind that no longer keeps a window open, as its checks would then never run.
Micros arrival_of_senders(const TableSettings& table, const ledger::TableOverview& known, Micros fastest);

}  // namespace elek
