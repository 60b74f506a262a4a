#pragma once

#include "store/store.h"

namespace elek {

// The part of a transaction that standard SQL does alike in the stores with real types.
class TypedTransaction : public Transaction {
 public:
  std::vector<StagedQuery::Tally> insert_counted(const std::string& table, const StagedQuery& query) override;
  std::vector<Column> materialize(std::string_view name, std::string_view sql) override;

 private:
  std::vector<StagedQuery::Tally> count(const StagedQuery& query, const std::string& stages);
  Column type_by_values(const std::string& table, const std::string& column);
};

}  // namespace elek
