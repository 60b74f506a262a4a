// The commands whose results go to other tools, or to a page.
#include "api/perform.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "commands/drill/drill.h"
#include "commands/life/store_note.h"
#include "commands/load/commands.h"
#include "commands/report/json.h"
#include "commands/report/lineage.h"
#include "commands/report/metrics.h"
#include "commands/report/morning.h"
#include "feeds/files/pending.h"
#include "ledger/format.h"
#include "spec/masked_report.h"

namespace elek::api {
namespace {

// A slip of the hand must not overwrite the store or a data file.
std::string page_path(const std::string& name) {
  if (!to_lower(name).ends_with(".html") && !to_lower(name).ends_with(".htm"))
    throw Error(ErrorKind::usage, "a page's name must end in .html", {name});
  return name;
}

std::unique_ptr<Store> open_for_alerts(StoreSettings settings, const Resources& resources) {
  // The run may have failed by waiting for it.
  settings.lock_timeout = std::min(settings.lock_timeout, 2 * second);
  try {
    return !settings.location.empty() && store_exists(settings)
               ? open_store(settings, StoreAccess::write, resources)
               : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

// The pipeline may be what is wrong, so no more of it is read than this takes.
void tell_failure(const PipelineRequest& request, const Resources& resources, Report& report) {
  Pipeline pipeline;
  try {
    Setting document = read_pipeline_document(request.file);
    document.expand_variables();
    pipeline.notify = read_notify(document, true);
    pipeline.notify.flags = flags_for(request);
    pipeline.store = read_store(document, request.file.parent_path(), request.store);
    if (pipeline.notify.alerts) public_name(pipeline.store);  // its URL may be malformed
  } catch (const Error&) {
    pipeline.store = {};
  }
  if (!pipeline.notify.alerts) return;
  const auto waiting = std::ranges::find_if(
      report.tables, [](const TableReport& table) { return table.awaiting_validator != 0; });
  const auto store = open_for_alerts(pipeline.store, resources);
  AlertSender alerts(pipeline, store.get(), report);
  try {
    if (report.error) {
      alerts.fail(exit_of(report) == Exit::wrong_usage ? "usage" : "unavailable", "", "",
                  report.error->describe());
    } else if (waiting != report.tables.end()) {
      alerts.fail("unavailable", waiting->name, "",
                  fmt::format("rows of {} wait for the validator", waiting->name));
    }
    for (const TableReport& table : report.tables)
      for (const TableReport& source : table.sources())
        if (source.error && (!report.error || report.error->describe() != source.error->describe()))
          alerts.fail(table, source);
    alerts.flush();
  } catch (const Error& error) {
    report.warn("notify may not have been told: " + error.describe());
  }
}

}  // namespace

Report run(const RunRequest& request, const Environment& environment) {
  std::optional<Pipeline> watched;
  std::optional<Lineage> lineage;
  Pipeline beating;
  Report early;
  std::optional<Metrics> metrics;
  if (!request.metrics.empty() && !request.dry_run) metrics.emplace(request.metrics, request.follow, early);

  Opening opening{.catalogues = {.asks_sources = true, .peeks = !request.follow}};
  Report report = perform_on(
      request.pipeline, environment,
      [&](const Pipeline& pipeline, Session& session) {
        for (const std::string& warning : early.warnings) session.report.warn(warning);
        const Interval interval = parse_interval(request.from, request.to);
        if (request.follow && (request.dry_run || interval.given()))
          throw Error(ErrorKind::usage, "--follow has no end, so it takes no --dry-run, --from or --to", {},
                      "leave out either --follow or those flags");
        if (pipeline.lineage && !request.dry_run) lineage.emplace(watched.emplace(pipeline), session.report);
        beating.notify.heartbeat = pipeline.notify.heartbeat;
        warn_of_former_store(request.pipeline.file, pipeline.store, session);
        if (!request.follow) run_pipeline(pipeline, interval, request.dry_run, session);
        if (!request.dry_run && request.pipeline.store.empty())
          note_store(request.pipeline.file, pipeline.store);
        if (!request.follow) return;
        opening.document = read_pipeline_document(request.pipeline.file);
        const auto reopen = [&](const ledger::Copies& known) {
          opening.catalogues.known = [&](const StoreSettings&) { return known; };
          return open_pipeline(request.pipeline, opening, session);
        };
        follow_pipeline(pipeline, reopen, session, [&](bool in_outage) {
          if (metrics) metrics->update(session.report, in_outage);
        });
      },
      opening);
  if (!request.dry_run && !request.pipeline.no_notify) {
    if (exit_of(report) == Exit::wrong_usage || exit_of(report) == Exit::try_again ||
        (!report.error && report.gravest_error() != nullptr))
      tell_failure(request.pipeline, environment.resources, report);
    AlertSender heartbeat(beating, nullptr, report);
    if (exit_of(report) == Exit::done && !request.follow) heartbeat.beat();
    heartbeat.await_beat();
  }
  if (lineage) lineage->finish(report);
  if (metrics) metrics->finish(report, std::to_underlying(exit_of(report)));
  return report;
}

Report drill(const DrillRequest& request, const Environment& environment) {
  return perform_masked(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    std::optional<OutputFile> page;
    if (!request.page.empty()) page.emplace(page_path(request.page));
    elek::drill::run(pipeline, read_pipeline_document(request.pipeline.file), request.options, session);
    if (!page) return;
    page->write(drill_page(pipeline, session.report));
    page->finish();
  });
}

Report write_page(const PageRequest& request, const Environment& environment) {
  return perform_masked(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    OutputFile page(page_path(request.page));
    Report status{.warnings = session.report.warnings};
    const auto store = ledger::open_upgraded(pipeline.store, StoreAccess::read, session.resources);
    const auto transaction = store->read();
    read_status(*transaction, pipeline, status);
    mask_report(pipeline, status);
    advise(status, request.pipeline);
    page.write(morning_page(*transaction, pipeline, status));
    page.finish();
    session.report.messages.push_back("Wrote " + request.page +
                                      (status.needs_a_person() ? ". The data needs a person." : "."));
  });
}

std::string to_json(const Report& report) { return dump(to_document(report), 2); }

std::string to_json(const Notice& notice) {
  constexpr std::array levels{"debug", "info", "warning", "error"};
  Json line{{"time", utc_text(now())},
            {"level", levels[std::to_underlying(notice.level)]},
            {"event", notice.event},
            {"message", notice.message}};
  for (const auto& [name, value] : notice.fields)
    line[std::string(name)] = std::visit([](const auto& plain) { return Json(plain); }, value);
  return dump(line);
}

}  // namespace elek::api
