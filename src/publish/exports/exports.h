#pragma once

#include "results/audit.h"
#include "results/session.h"
#include "spec/pipeline.h"
#include "store/store.h"

namespace elek {

// A table, history or model, as a publication has left it.
struct Exportable {
  enum class Kind : std::uint8_t { loaded, chain, query };

  Subject subject;
  Kind kind = Kind::loaded;
  std::string obstacle;     // why it is held back
  bool has_checks = false;  // which later rows have not passed yet
  bool erases = false;      // a forget is under way
  bool is_spoilt = false;   // so all its files are written anew
  std::int64_t version = 0;

  // The table of a model that is held back has only rows that were published.
  [[nodiscard]] bool has_unpublished_rows() const { return kind == Kind::loaded && !obstacle.empty(); }
};

// Has the ledger note the changes of what the pipeline exports, and of nothing else that it has. Leaves only
// those subjects, each with its version.
void prepare_exports(Transaction& transaction, const Pipeline& pipeline, std::vector<Exportable>& subjects);

struct ExportJob {
  std::vector<Exportable> subjects;
  std::string store;           // its path or address, with nothing secret in it
  bool trusts_ledger = false;  // what it knows to be current is not looked at
};

struct ExportOutcome {
  std::optional<Error> failure;  // which stops no other export
  bool has_written = false;
};

// Holds no lock that a load waits for, unless the store has only one. The report gets the listing "exports".
ExportOutcome run_exports(Store& store, const Pipeline& pipeline, const ExportJob& job, Session& session);

// Holds the files of each exported subject against its rows. One that is not in `subjects` is behind.
std::vector<Audited> audit_exports(Store& store, const Pipeline& pipeline, const ExportJob& job,
                                   Session& session);

// What would keep each table or history from being exported, by its name. It writes nothing.
std::vector<std::pair<std::string, Error>> probe_exports(Store& store, const Pipeline& pipeline,
                                                         const std::string& place, Session& session);

// The listing "exports" for `status`, from the ledger alone.
void report_exports(LedgerPort& transaction, const Pipeline& pipeline, Report& report);

// An export that the store has made, and that the pipeline no longer has.
struct FormerExport {
  std::string destination;
  std::string target;
  std::string name;  // of that table, as far as it is known
};
std::vector<FormerExport> former_exports(LedgerPort& transaction, const Pipeline& pipeline);

}  // namespace elek
