// What a table's metadata says of elek's commits, and what the names of elek's files say.
#pragma once

#include "publish/exports/lake/state.h"

namespace elek::lake::iceberg {

constexpr const char* mark_key = "elek.export";
constexpr const char* owner_key = "elek.owner";

// In the summary of each of elek's snapshots. The last is a property too, as others may expire snapshots.
struct Mark {
  State state;
  std::int64_t rows = 0;
  std::int64_t last_compacted = 0;  // no file of another program has a later batch
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mark, state, rows, last_compacted)

// Null if there is none.
const Json* find_snapshot(const Json& metadata, const Json& id);
const Json* current_snapshot(const Json& metadata);
bool is_marked(const Json& snapshot);

// The mark that holds for the current snapshot. Throws a usage Error if another program has changed rows
// since.
Mark current_mark(const Json& metadata, const std::string& table);
[[noreturn]] void refuse_foreign_rows(const std::string& table, std::string_view how,
                                      const Json* last_own = nullptr);

// elek-TABLE-SEQUENCE-SNAPSHOT-..., where TABLE starts its uuid. A data file goes on with its batches.
struct FileName {
  std::int64_t sequence = 0;
  std::int64_t snapshot = 0;
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] std::string stem(const Json& metadata) const;
  // Nothing if elek did not write it for this table.
  static std::optional<FileName> parse(std::string_view path, const Json& metadata);
};

}  // namespace elek::lake::iceberg
