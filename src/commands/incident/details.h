#pragma once

#include "ledger/batches.h"
#include "ledger/publishing/incidents.h"
#include "spec/pipeline.h"

namespace elek {

// What is known about one incident.
struct IncidentDetails {
  IncidentDetails(Transaction& transaction, const Pipeline& pipeline, ledger::Incident opened);

  // The questions of whoever is on call, each with its answers.
  [[nodiscard]] std::vector<std::pair<std::string, std::vector<std::string>>> briefing() const;
  // What keeps its rows from being settled.
  [[nodiscard]] std::vector<std::string> unsettled() const;
  // "1, 5", for SQL.
  [[nodiscard]] std::string batch_ids() const;

  const Pipeline& pipeline;
  ledger::Incident incident;
  const TableSettings* table = nullptr;  // null if it is about a model, or about no table
  std::vector<ledger::Batch> batches;    // that count: not the superseded ones
  std::vector<Hold> holds;
  std::int64_t halted = 0;
  std::int64_t open_rows = 0;
  ReasonTally reasons;
  std::vector<CheckResult> failures;
  std::vector<std::pair<std::string, bool>> models;  // downstream, and whether each is published
  std::vector<ledger::IncidentEvent> timeline;
};

// `elek incident show`.
void show_incident(const IncidentDetails& details, Report& report);

}  // namespace elek
