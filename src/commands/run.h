#pragma once

#include "batch/loading/load_order.h"
#include "commands/fit_store.h"
#include "publish/alerts/sender.h"
#include "publish/exports/exports.h"

namespace elek {

// What each command that moves rows begins and ends with.
class Run {
 public:
  // Opens the store, and prepares it for the pipeline.
  Run(const Pipeline& pipeline, std::string_view command, bool dry_run, Session& session, FitJob job = {});
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { add_up(); }

  // The part of the report for a table, and within that for one of its senders.
  TableReport& report_for(const TableSettings& table);
  TableReport& result_of(const TableSettings& sender);
  // A loader lives as long as the run.
  TableLoader& loader_for(const LoadedTable& sender, FeedOptions options = {});
  // Those of a table that are picked and may have something new.
  [[nodiscard]] std::vector<const LoadedTable*> senders_to_load(const LoadedTable& table) const;
  std::vector<TableLoader*> loaders(const FeedOptions& options = {});
  [[nodiscard]] FeedOptions feed_options(FeedOptions options = {});
  // Gives each table of the report the figures of its senders.
  void add_up();

  // Checks the tables and builds the models. What it finds goes into `found`.
  std::vector<Exportable> audit(Report& found);
  // The same for the run's report, and then exports.
  void publish();
  // Returns whether it has written anything. A failure is kept in `export_failure`.
  bool update_exports(std::vector<Exportable> subjects, bool trusts_ledger = false);
  // Opens incidents for what the report has. Once loading `works`, a failure that comes again is told again.
  void raise_alarms(bool works);
  // The same, and notes the end and sends the alerts. Only then is `export_failure` thrown.
  void finish(bool works = false);

  const Pipeline& pipeline;
  Session& session;
  const bool dry_run;
  std::unique_ptr<Store> store;
  Fitted fitted;
  std::vector<LoadedTable>& tables = fitted.tables;
  std::int64_t id = 0;
  std::optional<AlertSender> alerts;
  std::optional<Error> export_failure;

 private:
  void report_tables();
  void conclude(bool ends, bool works);

  const bool loads_;
  const std::vector<const TableSettings*> senders_ = pipeline.senders();
  SharedByFeeds shared_by_feeds_;
  std::deque<TableLoader> loaders_;
  bool forget_awaits_exports_ = false;
};

// Its whole path or its address, with nothing secret in it.
std::string place_of_store(const StoreSettings& store);
// A part of a report with one for each sender, and no figures.
TableReport blank_report(const TableSettings& table);

}  // namespace elek
