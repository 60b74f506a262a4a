#include "api/api.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "api/flags.h"
#include "api/junit.h"
#include "api/perform.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/version.h"
#include "commands/check/check_files.h"
#include "commands/life/store_note.h"
#include "commands/load/commands.h"
#include "commands/open_pipeline.h"
#include "feeds/files/folders/folder.h"
#include "feeds/files/folders/named_files.h"
#include "feeds/files/write_manifest.h"
#include "ledger/format.h"
#include "spec/masked_report.h"
#include "spec/selection.h"

namespace elek::api {

Report perform(const Environment& environment, const std::function<void(Session&)>& command) {
  Report report;
  Observer silent;
  Session session{environment.resources, environment.observer != nullptr ? *environment.observer : silent,
                  report};
  try {
    command(session);
  } catch (const Error& error) {
    report.error = error;
  } catch (const std::bad_alloc&) {
    report.error = Error(ErrorKind::unavailable, "the machine is out of memory", {}, "set a lower --memory");
  } catch (const std::system_error& error) {
    report.error = Error(ErrorKind::unavailable, error.what(), {}, "run again once that is mended");
  }
  return report;
}

Input input_for(const CheckRequest& request, Session& session) {
  const Contract contract = read_contract(std::filesystem::path(request.contract));
  for (const Error& fault : contract.faults) session.report.warn(fault.describe());
  const Setting settings = settings_from_flags(request.settings);
  return read_input(contract.table(request.table, {request.contract}), settings, settings);
}

namespace {

void require_ledger(Store* store) {
  if (store == nullptr || !ledger::exists(*store->read()))
    throw Error(ErrorKind::usage, "nothing has been loaded yet", {}, "start with elek run");
}

}  // namespace

Pipeline open_pipeline(const PipelineRequest& request, const Opening& opening, Session& session) {
  Catalogues catalogues = opening.catalogues;
  catalogues.resources = session.resources;
  if (!catalogues.known)
    catalogues.known = [&](const StoreSettings& store) {
      return store_exists(store)
                 ? ledger::read_copies(*open_store(store, StoreAccess::read, session.resources)->read())
                 : ledger::Copies();
    };
  Pipeline pipeline =
      elek::open_pipeline(opening.document ? *opening.document : read_pipeline_document(request.file),
                          request.file.parent_path(), request.store, opening.contracts, catalogues);
  if (request.no_notify) pipeline.notify = {.is_muted = pipeline.notify.alerts.has_value()};
  pipeline.notify.flags = flags_for(request);
  session.report.warn_of(pipeline.warnings);
  pick(pipeline, request.select, request.exclude);
  if (table_behind(pipeline, opening.table) != nullptr)
    for (TableSettings& table : pipeline.tables)
      if (table.pick == Pick::yes && !equal_ignoring_case(table.name(), opening.table))
        table.pick = Pick::needed;
  return pipeline;
}

void require_reason(const std::string& why) {
  if (trim(why).empty() || !is_utf8(why))
    throw Error(ErrorKind::usage, "--why needs a reason, which the ledger keeps");
}

std::unique_ptr<Store> open_existing_store(const Pipeline& pipeline, StoreAccess access,
                                           const Session& session) {
  auto store = store_exists(pipeline.store) ? ledger::open_upgraded(pipeline.store, access, session.resources)
                                            : nullptr;
  require_ledger(store.get());
  return store;
}

void require_a_run(const Pipeline& pipeline, const Session& session) {
  require_ledger(store_exists(pipeline.store)
                     ? open_store(pipeline.store, StoreAccess::read, session.resources).get()
                     : nullptr);
}

Report perform_masked(const PipelineRequest& request, const Environment& environment,
                      const std::function<void(const Pipeline&, Session&)>& command, const Opening& opening) {
  std::optional<Pipeline> pipeline;
  Report report = perform(environment, [&](Session& session) {
    command(pipeline.emplace(open_pipeline(request, opening, session)), session);
  });
  if (pipeline) mask_report(*pipeline, report);
  return report;
}

Report perform_on(const PipelineRequest& request, const Environment& environment,
                  const std::function<void(const Pipeline&, Session&)>& command, const Opening& opening) {
  Report report = perform_masked(request, environment, command, opening);
  if (report.error) report.advice.clear();
  if (!report.error) advise(report, request);
  return report;
}

Report status(const PipelineRequest& request, const Environment& environment) {
  return perform_on(request, environment, [&](const Pipeline& pipeline, Session& session) {
    warn_of_former_store(request.file, pipeline.store, session);
    const auto store = ledger::open_upgraded(pipeline.store, StoreAccess::read, session.resources);
    const auto transaction = store->read();
    read_status(*transaction, pipeline, session.report);
    const std::map<std::string, Error> errors = verify_pipeline(*transaction, pipeline);
    for (TableReport& table : session.report.tables) {
      if (!errors.contains(table.name)) continue;
      table.senders.clear();
      table.error = errors.at(table.name);
      table.failing_since.clear();
    }
  });
}

Report manifest(const ManifestRequest& request, const Environment& environment) {
  return perform(environment, [&](Session& session) {
    const CheckRequest& source = request.source;
    const NamedFiles named(source.files, settings_from_flags(source.settings));
    const std::vector<std::string>& files = named.names();
    if (files.size() != 1)
      throw Error(ErrorKind::usage, "a manifest describes one file", {}, "run it once for each file");
    const Input input = input_for(source, session);
    session.report.messages = {
        manifest_for(input, named.open(files[0]), files[0], request.sums, request.counts_repeats, session)};
  });
}

Report check(const CheckRequest& request, const Environment& environment) {
  return perform(environment, [&](Session& session) {
    const Input input = input_for(request, session);
    std::optional<JunitFile> junit;
    if (!request.junit.empty()) junit.emplace(request.junit);
    const NamedFiles named(request.files, settings_from_flags(request.settings));
    check_files({.input = input,
                 .files = named.names(),
                 .accepted = request.accepted,
                 .rejects = request.rejects,
                 .named = &named},
                session);
    if (junit) junit->finish(request.contract, junit_cases(input.contract, session.report));
  });
}

Exit exit_of(const Report& report) {
  const Error* error = report.gravest_error();
  // A table that waits for its validator needs a person first, if it is stopped too.
  const auto only_waits = [&](const TableReport& table) {
    return table.awaiting_validator != 0 && table.holds.empty() && table.escalated == 0 &&
           report.tables.size() > 1;
  };
  if (!report.error && (error == nullptr || error->kind() == ErrorKind::input) &&
      std::ranges::any_of(report.tables, only_waits))
    return Exit::try_again;
  if (error == nullptr && report.needs_a_person()) return Exit::needs_a_person;
  if (error == nullptr) return report.needs_another_try() ? Exit::try_again : Exit::done;
  switch (error->kind()) {
    case ErrorKind::usage: return Exit::wrong_usage;
    case ErrorKind::input: return Exit::needs_a_person;
    case ErrorKind::unavailable: return Exit::try_again;
    case ErrorKind::interrupted: return Exit::interrupted;
  }
  std::unreachable();
}

Exit exit_of_check(const Report& report) {
  const bool all_load = std::ranges::all_of(report.tables, [](const TableReport& table) {
    return table.counts[Fate::loaded] == table.counts.received;
  });
  return all_load || report.error ? exit_of(report) : Exit::needs_a_person;
}

std::string version_line() {
  return fmt::format("elek {} (ledger format {})", version(), ledger::format_version());
}

void shut_down() { close_s3(); }

}  // namespace elek::api
