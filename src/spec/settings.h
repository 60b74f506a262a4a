// Parts of a pipeline that later layers take one at a time.
#pragma once

#include "base/net/http.h"
#include "base/yaml/setting.h"
#include "types/expr/expr.h"
#include "types/window.h"

namespace elek {

// A table or model, as checks and models see it.
struct Subject {
  std::string name;
  std::string target;  // its name in the store
  std::vector<Column> columns;
  std::optional<Window> window;
  std::vector<std::string> uuids;  // columns of text that the store keeps otherwise
};

// The ledger keeps the numbers of these two.
enum class OnChange : std::uint8_t { conflict, update };
enum class Replace : std::uint8_t { none, file, table };

struct MergePolicy {
  OnChange on_change = OnChange::conflict;
  Replace replace = Replace::none;
  std::optional<std::size_t> version;  // a column
  bool is_shared = false;              // the table has, or has had, other senders
};

// An entry of the pipeline's `rules`. A row breaks it if the condition is false, or cannot be computed.
struct RowRule {
  std::string name;
  std::string text;
  Expr condition;
};

struct ValidatorSettings {
  Endpoint endpoint;
  std::int64_t retries = 3;
  std::size_t rows_per_request = 500;
};

struct StoreSettings {
  std::string location;  // empty for a nameless temporary store
  Micros lock_timeout = 30 * second;
  std::vector<std::string> subjects;  // the tables and models that will be written
  bool is_private = false;            // a table has classified or protected columns
  bool follows = false;               // the process runs for long, and may be shut out if it hangs
  std::string overridden;             // the pipeline's own location, if a flag has taken its place
};

// What --select and --exclude make of a table or model. One that is `needed` is only read, by one that is
// picked.
enum class Pick : std::uint8_t { yes, needed, no };

// An entry of the pipeline's `models`. Its steps are compiled once the columns of its inputs are
// known, which for a `sql` model takes the store.
struct ModelDefinition {
  std::string name;
  Setting setting;
  std::vector<std::string> inputs;  // names of tables and models
  Pick pick = Pick::yes;

  // Null for a chain.
  [[nodiscard]] const Setting* query() const { return setting.find("sql"); }
};

}  // namespace elek
