// An Iceberg table's schema and partitions. The catalog checks little, so only safe changes are asked for.
#pragma once

#include "publish/exports/lake/state.h"

namespace elek::lake::iceberg {

// What a table must become to take the subject's rows.
struct Layout {
  Json schema;
  Json spec;
  std::vector<int> field_ids;         // by column
  Json requirements = Json::array();  // these two are for the commit
  Json updates = Json::array();
  bool ends_earlier_snapshots = false;  // as their spec is removed
};

// `metadata` is null for a table that is yet to be made. `columns` are as they are exported.
Layout layout_for(const Json& metadata, const Subject& subject, std::span<const Column> columns);

// The hours, days or months since 1970, or null; and the other way.
Json partition_number(Micros partition, const Window& window);
Micros partition_start(const Json& number, const Window& window);

}  // namespace elek::lake::iceberg
