// Everything that elek does, as functions. The command line adds only arguments and text.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/observer.h"
#include "base/resources.h"
#include "results/closing.h"
#include "results/quarantine_filter.h"
#include "results/report.h"

namespace elek::api {

struct Environment {
  Resources resources;
  Observer* observer = nullptr;
};

struct PipelineRequest {
  std::filesystem::path file = "elek.yaml";
  std::string store;  // in place of the pipeline's own
  bool no_notify = false;
  std::vector<std::string> select;  // names, globs or tag:NAME
  std::vector<std::string> exclude;
};

struct RunRequest {
  PipelineRequest pipeline;
  std::string from;
  std::string to;
  bool dry_run = false;
  bool follow = false;  // until an interrupt is requested
  std::string metrics;  // a file, or with `follow` an address
};

// Keys of a pipeline's table or source with one value each, such as {"date_order", "dmy"}. A list's
// key is repeated, and a map such as `columns` takes "column=name".
using Settings = std::vector<std::pair<std::string, std::string>>;

struct CheckRequest {
  std::string contract;
  std::string table;
  std::vector<std::string> files;
  Settings settings;
  std::string accepted;  // files to write, if wanted
  std::string rejects;
  std::string junit;
};

struct DiffRequest {
  std::vector<std::string> contracts;  // the new one last
  std::string mode;                    // if empty, a subject's own level, or else backward from each old one
  std::string registry;
  std::string junit;
};

struct InitRequest {
  std::string pipeline = "elek.yaml";
  std::string store;
  std::vector<std::string> files;  // or one database
  Settings settings;
  std::vector<std::string> tables;  // of that database, or streams of the tap; all if it is empty
  std::string tap;                  // a command, in place of the files
  std::string config;               // its JSON file
  std::string key;  // columns with commas between them, or none; like the next two, in place of a guess
  std::string on_change;
  std::string replace;
  bool add = false;    // to the pipeline that exists
  bool tight = false;  // what the samples merely showed is a rule too
  bool dry_run = false;
};

struct TraceRequest {
  PipelineRequest pipeline;
  std::string model;
  std::int64_t rows = 20;  // of the result
};

struct DrillRequest {
  PipelineRequest pipeline;
  DrillOptions options;
  std::string page;  // an HTML file to write, if wanted
};

struct PageRequest {
  PipelineRequest pipeline;
  std::string page;
};

struct WaiveRequest {
  PipelineRequest pipeline;
  std::string check;
  std::string on;
  std::string why;
};

struct DecisionRequest {
  PipelineRequest pipeline;
  std::string batch;
  std::string table;
  std::string why;
  bool to_quarantine = false;
  bool dry_run = false;
  std::string sender;
};

struct UndoRequest {
  PipelineRequest pipeline;
  std::string batch;
  std::int64_t run = 0;  // in place of the batch
  std::string table;
  std::string why;
  bool dry_run = false;
  std::string sender;
};

struct MigrateRequest {
  PipelineRequest pipeline;
  std::string table;
  std::vector<std::string> renames;  // OLD=NEW
  bool quarantine = false;
  bool backfill = false;
  bool drop_zeros = false;
  std::string why;
  bool dry_run = false;
};

struct ForgetRequest {
  PipelineRequest pipeline;
  std::string table;
  std::vector<std::string> where;  // COLUMN=VALUE
  std::string why;
  bool cascade = false;
  bool dry_run = false;
  std::vector<std::string> blank;  // lists of COLUMN or TABLE.COLUMN, between commas
};

struct VerifyRequest {
  PipelineRequest pipeline;
  std::string table;
  bool repair = false;
  bool dry_run = false;
  bool accept = false;
  bool no_source = false;
  std::string why;
};

struct WhyRequest {
  PipelineRequest pipeline;
  std::string table;
  std::vector<std::string> key;  // its values in order, or each as COLUMN=VALUE
};

struct ShowRequest {
  PipelineRequest pipeline;
  std::string table;
  std::string as_of;  // a batch, a time or a duration, like the next
  std::string since;
  std::string sender;
  std::string out;
  std::int64_t limit = 20;  // of the rows in the report, if there is no file
};

struct ReloadRequest {
  PipelineRequest pipeline;
  std::string table;
  std::string why;
  std::string sender;
  std::string from;
  std::string to;
  bool force = false;
  bool accept = false;
  bool dry_run = false;
};

struct MoveRequest {
  PipelineRequest pipeline;
  std::string store;  // the new one
  std::string why;
  bool dry_run = false;
};

struct DropRequest {
  PipelineRequest pipeline;
  std::string table;
  std::string why;
  bool dry_run = false;
};

struct DetachRequest {
  PipelineRequest pipeline;
  std::string table;
  std::string why;
  bool dry_run = false;
  std::string sender;
};

struct PlanRequest {
  PipelineRequest pipeline;
  bool offline = false;
  std::string against;  // the folder of another checkout
  bool write = false;
  std::string junit;
};

struct PruneRequest {
  PipelineRequest pipeline;
  std::string older_than;
  bool dry_run = false;
};

struct ReplayRequest {
  PipelineRequest pipeline;
  QuarantineFilter filter;
  std::string fixed;
  bool overwrite = false;
  bool dry_run = false;
  std::string why;  // of the edits
};

// Each command of the quarantine takes the filter, and one more field.
struct QuarantineRequest {
  PipelineRequest pipeline;
  QuarantineFilter filter;
  std::int64_t limit = 100;
  std::string file;
  std::string why;
  std::string older_than;
  bool dry_run = false;
};

struct IncidentRequest {
  PipelineRequest pipeline;
  std::string incident;
  std::string text;  // a title or note
  std::string table;
  Closing closing;
};

struct ManifestRequest {
  CheckRequest source;  // with one file
  std::vector<std::string> sums;
  bool counts_repeats = false;
};

// None of these throws an Error: it comes back in the report, beside what was done before it.
Report run(const RunRequest& request, const Environment& environment = {});
Report status(const PipelineRequest& request, const Environment& environment = {});
Report check(const CheckRequest& request, const Environment& environment = {});

Report plan(const PlanRequest& request, const Environment& environment = {});
Report trace(const TraceRequest& request, const Environment& environment = {});
Report drill(const DrillRequest& request, const Environment& environment = {});
Report write_page(const PageRequest& request, const Environment& environment = {});
Report waive(const WaiveRequest& request, const Environment& environment = {});
Report release(const DecisionRequest& request, const Environment& environment = {});
Report discard(const DecisionRequest& request, const Environment& environment = {});
Report undo(const UndoRequest& request, const Environment& environment = {});
Report migrate(const MigrateRequest& request, const Environment& environment = {});
Report forget(const ForgetRequest& request, const Environment& environment = {});
Report verify(const VerifyRequest& request, const Environment& environment = {});
Report why(const WhyRequest& request, const Environment& environment = {});
Report show(const ShowRequest& request, const Environment& environment = {});
Report reload(const ReloadRequest& request, const Environment& environment = {});
Report move_store(const MoveRequest& request, const Environment& environment = {});
Report drop(const DropRequest& request, const Environment& environment = {});
Report detach(const DetachRequest& request, const Environment& environment = {});
Report prune(const PruneRequest& request, const Environment& environment = {});
Report replay(const ReplayRequest& request, const Environment& environment = {});
Report list_quarantine(const QuarantineRequest& request, const Environment& environment = {});
Report export_quarantine(const QuarantineRequest& request, const Environment& environment = {});
Report discard_quarantine(const QuarantineRequest& request, const Environment& environment = {});
Report purge_quarantine(const QuarantineRequest& request, const Environment& environment = {});
Report list_incidents(const IncidentRequest& request, const Environment& environment = {});
Report show_incident(const IncidentRequest& request, const Environment& environment = {});
Report open_incident(const IncidentRequest& request, const Environment& environment = {});
Report note_incident(const IncidentRequest& request, const Environment& environment = {});
Report close_incident(const IncidentRequest& request, const Environment& environment = {});
// The manifest is the report's one message.
Report manifest(const ManifestRequest& request, const Environment& environment = {});
Report lint_contract(const std::string& contract, const Environment& environment = {});
Report diff_contracts(const DiffRequest& request, const Environment& environment = {});
Report init(const InitRequest& request, const Environment& environment = {});

enum class Exit : std::uint8_t {
  done = 0,
  needs_a_person = 1,
  wrong_usage = 2,
  try_again = 3,
  interrupted = 130
};

Exit exit_of(const Report& report);
// For `check`, any row that would not be loaded needs a person.
Exit exit_of_check(const Report& report);

std::string to_json(const Report& report);
// One line of a log.
std::string to_json(const Notice& notice);
std::string version_line();
// Call this once, before the process exits.
void shut_down();

}  // namespace elek::api
