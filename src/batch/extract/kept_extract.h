// A stopped extract stays in the store, so that whatever is decided about it acts on exactly its rows.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "batch/table/loaded_table.h"
#include "ledger/positions/extracts.h"
#include "read/extract/extract.h"
#include "results/session.h"
#include "spec/input.h"

namespace elek {

// An extract with all that its batch needs.
struct Extracted {
  std::shared_ptr<const Extract> rows = std::make_shared<Extract>();
  std::optional<ledger::SourcePlace> next;             // none if it moves no position
  std::vector<std::pair<std::int64_t, Micros>> times;  // the instant of the rows from each line on
  bool is_whole = false;                               // it is all that the source has
  bool sweeps = false;                                 // so a key that it lacks is deleted
  std::vector<std::uint64_t> removals;                 // or else those with these hashes, which rise
  bool rereads = false;                                // earlier batches may have had its rows
  std::string digest;
  std::string gap;  // why there are no rows, and the table must stop
  // Of a table that comes anew in several extracts. The last one sweeps, and spares the keys of the others.
  std::string version;
  std::string rewind;                        // how the source has gone back behind its cursor, if it has
  bool has_changes = false;                  // its rows are a log's
  std::vector<std::uint64_t> deleted_later;  // the rising hashes of keys that the next batch deletes
};

// Without the rows of those who are forgotten.
void keep_extract(LedgerPort& ledger, const LoadedTable& table, std::int64_t batch_id,
                  const Extracted& extracted, Session& session);
// Nothing if the batch is no stopped extract.
std::optional<Extracted> read_kept_extract(LedgerPort& ledger, const Protection& protection,
                                           const ledger::Batch& batch);
// Erases or blanks the rows that have the values, and returns how many there were.
std::int64_t erase_kept_rows(LedgerPort& ledger, const LoadedTable& table, const ForgottenValues& values,
                             const ledger::Batch& batch, Session& session);

void to_json(nlohmann::json& json, const Extract::Column& column);
void from_json(const nlohmann::json& json, Extract::Column& column);

// A feed's state as the ledger keeps it. An empty one is an empty object.
std::string seal_state(const Protection& protection, const nlohmann::json& state);
nlohmann::json open_state(const Protection& protection, std::string_view sealed);

}  // namespace elek
