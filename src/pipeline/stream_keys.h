// The keys of elek.yaml that concern streams.
#pragma once

#include "pipeline/pipeline.h"

namespace elek {

// `table` has a source with the key `kafka`.
TopicSource read_topic(const Setting& table);
Sequence read_sequence(const Setting& setting, const TableSettings& table);
Pace read_pace(const Setting& setting);

}  // namespace elek
