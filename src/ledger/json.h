// How the ledger keeps small lists in one cell. Stores have these names, so none may change.
#pragma once

#include <nlohmann/json.hpp>

#include "results/report.h"
#include "store/sql.h"

namespace elek {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counts, received, fates, repaired, late, lost, deleted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hold::Sample, line, reasons, raw)

inline void to_json(nlohmann::json& json, const ReasonCount& count) {
  json = {{"column", count.example.column},
          {"rule", count.example.rule},
          {"message", count.example.message},
          {"line", count.line},
          {"rows", count.rows}};
}
inline void from_json(const nlohmann::json& json, ReasonCount& count) {
  count = {{json["column"], json["rule"], json["message"]}, "", json["line"], json["rows"]};
}

inline std::string json_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Null is the empty value.
template <typename T>
T from_json_cell(const SqlValue& cell) {
  return cell.is_null() ? T() : nlohmann::json::parse(cell.bytes()).get<T>();
}

inline ReasonTally reasons_in(const SqlValue& cell, const std::string& batch) {
  ReasonTally tally;
  for (ReasonCount& count : from_json_cell<std::vector<ReasonCount>>(cell)) {
    count.batch = batch;
    tally.add(count);
  }
  return tally;
}

}  // namespace elek
