#include "commands/forget/forget.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "commands/forget/forgetting.h"
#include "ledger/privacy/forgotten.h"
#include "publish/erase_from_models.h"
#include "publish/publish.h"

namespace elek {
namespace {

// Returns whether all exports have followed.
bool erase_from_exports(Run& run, const Catalog& changed) {
  if (run.pipeline.exports.empty()) return true;
  Report unread;
  std::vector<Exportable> subjects = run.audit(unread);
  std::erase_if(subjects,
                [&](const Exportable& each) { return !changed.contains(to_lower(each.subject.name)); });
  for (Exportable& each : subjects) {
    each.erases = true;
    if (each.kind != Exportable::Kind::loaded) each.subject = changed.at(to_lower(each.subject.name));
  }
  run.update_exports(std::move(subjects));
  return !run.export_failure;
}

// Returns whether nothing is pending then. `changed_rows` gets each model's count.
bool finish_erasures(Run& run, std::map<std::string, std::int64_t>* changed_rows) {
  const auto pending = ledger::pending_erasures(*run.store->read());
  if (pending.empty()) return true;
  // The models of a table that is left out may have the rows too.
  if (run.tables.size() < run.pipeline.tables.size()) return false;
  const auto targets = std::views::keys(pending);
  const Catalog changed = erase_from_models(*run.store, run.pipeline, {targets.begin(), targets.end()},
                                            run.session.report, changed_rows);
  if (run.dry_run || !erase_from_exports(run, changed) || !run.store->release_deleted()) return false;
  const auto transaction = run.store->write();
  ledger::finish_erasures(*transaction, pending);
  transaction->commit();
  return true;
}

void count_models_and_exports(const Pipeline& pipeline, ForgetFindings& findings) {
  for (const ModelDefinition& model : pipeline.models)
    findings.count("model", model.name, findings.rows_of[model.name]);
  for (const ExportSettings& settings : pipeline.exports)
    for (const std::string& name : settings.subjects)
      findings.count("export", fmt::format("{} to {}", name, settings.name), findings.rows_of[name]);
}

void say_what_is_done(Run& run, const ForgetJob& job) {
  Report& report = run.session.report;
  report.messages.emplace_back(
      job.blank.empty() ? "Forgotten. Rows with this value or those keys that are sent again count as stale."
                        : "Forgotten. Rows with this value or those keys that are sent again are blanked or "
                          "left out, as these were.");
  for (const std::string& place : ledger::read_whereabouts(*run.store->read()).former_places)
    if (store_exists({place}))
      report.warn(fmt::format(
          "the store was moved from {}; delete that one if it is still there, as it may have the rows",
          place));
  report.messages.push_back(fmt::format(
      "elek cannot reach the source, backups, alerts that were sent, or copies that others have made{}.",
      run.store->read()->dialect().traits.overwrites_deleted
          ? ""
          : ", nor pages and logs that the database has not yet overwritten"));
}

}  // namespace

void forget(Run& run, const ForgetJob& job) {
  Report& report = run.session.report;
  const TableSettings& settings = run.pipeline.table(job.table);
  const LoadedTable& table =
      *std::ranges::find(run.tables, &settings, [](const LoadedTable& each) { return &each.settings; });
  const Sought sought = read_where(*run.store->read(), table, job.conditions);
  // A model that is published then has all that it should, and can simply be built again.
  if (Report unread; !run.pipeline.models.empty()) run.audit(unread);
  ForgetFindings findings;
  {
    const auto transaction = run.store->write();
    findings = Forgetting(*transaction, run, table, job).erase(sought);
    transaction->commit();
  }
  const bool is_finished = finish_erasures(run, &findings.rows_of);
  count_models_and_exports(run.pipeline, findings);
  report.listings.insert(report.listings.end(),
                         {findings.places, findings.erased, findings.referring, findings.remaining});
  if (!findings.has_found_rows)
    report.warn(
        "no stored row has this value, in any letter case; rows that come with it later are still kept out");
  report.objects = !findings.remaining.rows.empty();
  if (run.dry_run) return;
  if (run.export_failure) {
    run.store->release_deleted();
    report.messages.emplace_back(
        "Erased from the store. The next run that reaches the export finishes the forget.");
  } else if (!is_finished) {
    throw Error(ErrorKind::unavailable,
                "the rows are erased, but a reader keeps the store's file from being cleaned", {},
                "close it, and run elek again");
  } else if (report.objects) {
    report.messages.emplace_back("Not yet forgotten: elek has erased all but what is listed under still_in.");
  } else {
    say_what_is_done(run, job);
  }
}

bool finish_forgetting(Run& run) { return finish_erasures(run, nullptr); }

void report_pending_erasures(LedgerPort& transaction, Report& report) {
  const auto pending = ledger::pending_erasures(transaction);
  for (const std::string& target : std::views::keys(pending)) {
    report.warn(fmt::format(
        "a forget in {} is pending: models, exports or the store's file may still have its rows", target));
    report.advice.push_back({"Finish forgetting", "run"});
    report.objects = true;
  }
}

}  // namespace elek
