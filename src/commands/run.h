#pragma once

#include "batch/loading/load_order.h"
#include "publish/alerts/sender.h"
#include "publish/exports/exports.h"

namespace elek {

// What each command that moves rows begins and ends with.
class Run {
 public:
  // Opens the store, and prepares it for the pipeline. `first` is part of that transaction.
  Run(const Pipeline& pipeline, std::string_view command, bool dry_run, Session& session,
      const std::function<void(Transaction&)>& first = {});

  TableReport& report_for(const LoadedTable& table);
  // Each gives the table its part of the report. A loader lives as long as the run.
  TableLoader& loader_for(const LoadedTable& table, FeedOptions options = {});
  std::vector<TableLoader*> loaders(const FeedOptions& options = {});
  [[nodiscard]] FeedOptions feed_options(FeedOptions options = {});
  // Checks, builds the models, and then exports.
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
  std::vector<LoadedTable> tables;
  std::int64_t id = 0;
  std::optional<AlertSender> alerts;
  std::optional<Error> export_failure;

 private:
  void conclude(bool ends, bool works);

  std::map<std::string, std::shared_ptr<void>> shared_by_feeds_;
  std::deque<TableLoader> loaders_;
  bool forget_awaits_exports_ = false;
};

}  // namespace elek
