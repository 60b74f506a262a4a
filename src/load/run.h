#pragma once

#include "load/batch_writer.h"
#include "pipeline/pipeline.h"

namespace elek {

// What each command that moves rows begins and ends with.
class Run {
 public:
  // Opens the store, and prepares it for the pipeline.
  Run(const Pipeline& pipeline, std::string_view command, bool dry_run, Session& session);

  // The table's part of the report.
  TableReport& report_on(const LoadedTable& table);
  Destination into(const LoadedTable& table) { return {*store, table, id, session}; }
  // Opens incidents for what the report has.
  void raise_alarms();
  // The same, and notes the end.
  void finish();

  const Pipeline& pipeline;
  Session& session;
  std::unique_ptr<Store> store;
  std::vector<LoadedTable> tables;
  std::int64_t id = 0;

 private:
  void conclude(bool ends);

  bool dry_run_;
};

}  // namespace elek
