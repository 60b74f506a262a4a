#include "commands/plan/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/io/file.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "commands/load/commands.h"
#include "commands/plan/offline.h"
#include "commands/plan/source_changes.h"
#include "commands/plan/store_changes.h"
#include "ledger/format.h"

namespace elek {
namespace {

Forecast& forecast_of(PipelinePlan& plan, const std::string& name) {
  const auto known = std::ranges::find(plan.forecasts, name, &Forecast::table);
  return known != plan.forecasts.end() ? *known : plan.forecasts.emplace_back(name);
}

void note_error(const std::string& name, const Error& error, PipelinePlan& plan, Report& report) {
  if (error.kind() == ErrorKind::interrupted) throw Error(error);
  if (error.kind() != ErrorKind::unavailable) return forecast_of(plan, name).refuse(error);
  forecast_of(plan, name).add(Action::nothing, "it is not known what its source has now");
  report.tables.push_back({.name = name, .error = error});
}

}  // namespace

PipelinePlan plan_pipeline(const Pipeline& pipeline, Session& session) {
  PipelinePlan plan;
  const auto store = ledger::open_upgraded(pipeline.store, StoreAccess::read, session.resources);
  for (const TableSettings& table : pipeline.tables) {
    if (table.pick != Pick::yes) continue;
    Forecast& forecast = plan.forecasts.emplace_back(table.name());
    foresee_store(*store->read(), table, StoredRows::as_they_are, forecast);
    try {
      std::ranges::move(foresee_sources(*store->read(), table, session, forecast),
                        std::back_inserter(plan.edits));
    } catch (const Error& error) {
      note_error(table.name(), error, plan, session.report);
    }
  }
  for (const auto& [name, error] : pipeline.unreadable) note_error(name, error, plan, session.report);
  // The store cannot try a model on a table that it does not have yet.
  if (!pipeline.models.empty()) store_for(pipeline, session.resources);
  verify_pipeline(*store->read(), pipeline);
  for (const auto& [name, error] : probe_exports(*store, pipeline, place_of_store(pipeline.store), session))
    note_error(name, error, plan, session.report);
  return plan;
}

void write_edits(std::span<const ContractEdit> edits, Report& report) {
  std::map<std::string, std::string> texts;  // by file
  std::vector<std::string> messages;
  for (const ContractEdit& edit : edits) {
    const auto [text, is_new] = texts.try_emplace(edit.file);
    if (is_new) text->second = File::open(edit.file).text();
    std::string edited = edit_contract(text->second, edit);
    if (edited == text->second) continue;
    text->second = std::move(edited);
    messages.push_back(
        edit.former_name.empty()
            ? fmt::format("Wrote {} into {}, as {}.", edit.name, edit.file, edit.type.name())
            : fmt::format("Wrote {} into {}, as another name for {}, which the stored column keeps.",
                          edit.name, edit.file, edit.former_name));
  }
  for (const auto& [file, text] : texts) write_file(file, text);
  if (messages.empty()) messages.emplace_back("No source has a column to write into a contract.");
  std::ranges::move(messages, std::back_inserter(report.messages));
}

void report_plan(const PipelinePlan& plan, Report& report) {
  Listing listing{"plan", {"table", "action", "why"}};
  for (const Forecast& forecast : plan.forecasts) {
    listing.rows.push_back({forecast.table, action_names[std::to_underlying(forecast.action)],
                            Listing::Cell::unless_empty(fmt::to_string(fmt::join(forecast.reasons, "; ")))});
    report.advice.insert(report.advice.end(), forecast.advice.begin(), forecast.advice.end());
    report.objects = report.objects || forecast.needs_a_person();
  }
  report.listings.push_back(std::move(listing));
  if (!plan.edits.empty())
    report.advice.push_back({"Take the sources' columns into the contracts", "plan --write", report.objects});
  const auto stopped = std::ranges::count_if(plan.forecasts, &Forecast::needs_a_person);
  if (stopped != 0) report.messages.push_back(counted(stopped, "table needs", "tables need") + " a person.");
  if (stopped == 0 && report.gravest_error() == nullptr)
    report.messages.emplace_back("No change needs a person.");
}

}  // namespace elek
