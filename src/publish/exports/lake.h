// The port for what exports write to.
#pragma once

#include "publish/exports/plan.h"
#include "results/session.h"
#include "spec/exports.h"
#include "store/store.h"

namespace elek::lake {

// Kept with the exported rows, and committed with them.
struct State {
  std::string owner;
  std::int64_t version = 0;  // of the table, in the ledger
  std::string shape;         // its columns and partitions
  std::string digest;        // of its rows, for a model that is always computed anew
  std::int64_t last_batch = 0;
};

struct Contents {
  State state;
  std::vector<DataFile> files;
  bool is_usable = true;        // else all files must be replaced
  bool wants_a_commit = false;  // though its rows are right, as some readers cannot find them
};

// Rows to be written, with each partition's together.
struct RowQuery {
  std::string from;  // what follows the columns in a SELECT
  std::int64_t first = 0;
  std::int64_t last = 0;
};

// One table, for one export of it. Until `commit`, readers see nothing new.
class Table {
 public:
  virtual ~Table() = default;
  [[nodiscard]] virtual const Contents& contents() const = 0;
  // Returns the number of rows.
  virtual std::int64_t write(Statements& store, const RowQuery& query) = 0;
  // Reads all files, and all rows of the store that follow `FROM`.
  virtual bool has_rows_of(Statements& store, const std::string& from) = 0;
  // Adds what was written. False if someone else has changed the table first, which must be opened again.
  // With `keeps_rows`, the new files have just the rows of the dropped ones.
  virtual bool commit(const std::set<std::string>& dropped, const State& state, bool keeps_rows) = 0;
  // Removes what earlier exports have left and no reader needs. With `erases`, no earlier version stays.
  virtual void tidy(bool erases) = 0;
};

struct Request {
  const ExportSettings& settings;
  std::string owner;
  Session& session;
  std::vector<std::string> former_owners;  // this store, before it was moved

  [[nodiscard]] bool is_own(const std::string& found) const {
    return found == owner || std::ranges::contains(former_owners, found);
  }
  // Throws a usage Error unless this store may write to a table that has that owner.
  void require_own(const std::string& found, const Subject& subject) const;
};

class Lake {
 public:
  virtual ~Lake() = default;
  // Throws if the table is there, and not this store's to write. It only reads.
  virtual void require_own(const Subject& subject) = 0;
  // Makes the table if need be. The subject must outlive it.
  virtual std::unique_ptr<Table> open(const Subject& subject) = 0;
};

struct LakeModule {
  static constexpr std::string_view name = "lake";
  static constexpr std::string_view purpose = "An export";

  std::unique_ptr<Lake> (*open)(const Request& request);
};

}  // namespace elek::lake
