#pragma once

#include <map>
#include <optional>

#include "store/store.h"

namespace elek::duckdb {

// What tables there are. DuckDB spells out all of them to tell of one, so the answer is kept. That is safe as
// no other process can have the file open.
class Catalog {
 public:
  bool has(Statements& transaction, std::string_view table) { return find(transaction, table) != nullptr; }
  std::string outline(Statements& transaction, std::string_view table);
  TableShape describe(Statements& transaction, std::string_view table);
  // After a statement that may have changed a table's definition, or the rollback of one.
  void forget() { listed_.reset(); }

 private:
  struct Listed {
    std::string definition;        // empty for a view
    std::int64_t constraints = 0;  // and indexes
    std::optional<TableShape> shape;
  };

  Listed* find(Statements& transaction, std::string_view table);

  std::optional<std::map<std::string, Listed>> listed_;  // by schema and name, in lower case
};

// Whether a statement of elek's own may change what a Catalog knows.
bool changes_catalog(std::string_view sql);

}  // namespace elek::duckdb
