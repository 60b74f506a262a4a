// An entry of `tables` as it is written: above the pipeline's `defaults`, and with one `source` or several.
#pragma once

#include "spec/pipeline.h"

namespace elek {

// `defaults` may be null. `contract_of` is given the entry's `contract`.
TableSettings read_senders(const Setting& table, const Setting* defaults, const SourceRules& rules,
                           const std::function<Contract(const Setting&)>& contract_of,
                           std::vector<std::string>& warnings);

// Tells the other senders what the table has learnt from the rest of the pipeline.
void share_with_senders(TableSettings& table);

}  // namespace elek
