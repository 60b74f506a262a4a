#pragma once

#include "base/text.h"
#include "publish/models/definition.h"

namespace elek {

Catalog catalog_of_tables(TablePort& transaction, const Pipeline& pipeline);

// Makes a temporary table of a `sql` model's query, or with `empty` only of its columns.
Subject materialize_query(Transaction& transaction, const ModelDefinition& model, const Catalog& catalog,
                          const std::string& table, bool empty);

// Models as temporary tables under their own names, where later models and queries find them.
class TemporaryModels {
 public:
  TemporaryModels(Transaction& transaction, const Pipeline& pipeline)
      : transaction_(transaction), catalog_(catalog_of_tables(transaction, pipeline)) {}

  // Only its columns.
  const Subject& declare(const ModelDefinition& model);
  // With all its rows. Returns the results of `max_drop`.
  std::vector<CheckResult> compute(const ModelDefinition& model, ModelReport& report);
  [[nodiscard]] const Subject& subject(const std::string& name) const { return catalog_.at(to_lower(name)); }

  // What follows `FROM draft AS l` to list the rows of the model that was computed last.
  [[nodiscard]] const std::string& listing_order() const { return listing_order_; }

  void drop();

 private:
  const Subject& add(Subject subject);

  Transaction& transaction_;
  Catalog catalog_;
  std::vector<std::string> made_;
  std::string listing_order_;
};

}  // namespace elek
