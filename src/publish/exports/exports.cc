#include "publish/exports/exports.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <malloc.h>
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/io/module.h"
#include "base/text.h"
#include "ledger/format.h"
#include "ledger/moving/whereabouts.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/privacy/written.h"
#include "ledger/publishing/changes.h"
#include "ledger/publishing/exports.h"
#include "publish/exports/table_export.h"
#include "publish/model_builder.h"
#include "spec/selection.h"

namespace elek {
namespace {

// By destination and target.
using ExportEntries = std::map<std::pair<std::string, std::string>, ledger::Export>;
using RowsWritten = std::map<ExportEntries::key_type, std::int64_t>;

ExportEntries export_entries(LedgerPort& transaction) {
  ExportEntries entries;
  for (const ledger::Export& entry : ledger::read_exports(transaction))
    entries[{entry.destination, entry.target}] = entry;
  return entries;
}

// By name, and in lower case.
std::map<std::string, std::string> targets_of(const Pipeline& pipeline) {
  std::map<std::string, std::string> targets;
  for (const Subject& subject : pipeline.subjects()) targets[subject.name] = to_lower(subject.target);
  for (const ModelDefinition& model : pipeline.models) targets[model.name] = to_lower(model.name);
  return targets;
}

void list_exports(LedgerPort& transaction, const Pipeline& pipeline, const RowsWritten* written,
                  Report& report) {
  Listing listing{"exports",
                  {"table", "export", "state", "rows", "files", "written", "exported_at", "obstacle"}};
  ExportEntries entries = ledger::exists(transaction) ? export_entries(transaction) : ExportEntries();
  const auto targets = targets_of(pipeline);
  for (const ExportSettings& settings : pipeline.exports) {
    for (const std::string& name : settings.subjects) {
      const std::pair key(settings.name, targets.at(name));
      const ledger::Export& entry = entries[key];
      const bool is_current =
          entry.version != 0 && entry.version == ledger::export_version(transaction, key.second);
      if (written == nullptr && entry.needs_a_person) report.objects = true;
      listing.rows.push_back(
          {name, settings.name, is_current && entry.obstacle.empty() ? "current" : "behind", entry.rows,
           entry.files,
           written != nullptr && written->contains(key) ? Listing::Cell(written->at(key)) : Listing::Cell(),
           Listing::Cell::unless_empty(entry.exported_at), Listing::Cell::unless_empty(entry.obstacle)});
    }
  }
  std::erase_if(report.listings, [](const Listing& known) { return known.name == "exports"; });
  report.listings.push_back(std::move(listing));
}

// Its snapshot is taken with the lock, so no export ever follows a newer one. Null if the wait is too long.
std::unique_ptr<Transaction> begin_exports(Store& store, Micros lock_timeout) {
  for (const Micros deadline = steady_now() + lock_timeout;; pause_for(second / 20)) {
    if (auto transaction = store.read(); transaction->try_lock_exports()) return transaction;
    if (steady_now() > deadline) return nullptr;
  }
}

Error still_exporting() {
  return {ErrorKind::unavailable,
          "another elek is still exporting from this store",
          {},
          "run again, or raise lock_timeout"};
}

// Every export once, from one snapshot of the store.
class ExportRound {
 public:
  ExportRound(Transaction& transaction, const ExportJob& job, Session& session)
      : transaction_(transaction), job_(job), session_(session), entries_(export_entries(transaction)) {}

  void run(const ExportSettings& settings) {
    const lake::Request request = request_for(settings);
    std::unique_ptr<lake::Lake> lake;
    std::optional<Error> outage;
    for (const Exportable& source : job_.subjects) {
      const auto known = entries_.find({settings.name, to_lower(source.subject.target)});
      if (known == entries_.end() || !std::ranges::contains(settings.subjects, source.subject.name)) continue;
      ledger::Export entry = known->second;
      try {
        if (const auto due = if_due(source, entry)) {
          if (outage) throw Error(*outage);
          if (!lake) lake = module<lake::LakeModule>().open(request);
          export_one(*due, *lake, request, entry);
        }
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::interrupted || error.may_lack_memory()) throw;
        if (!lake || error.kind() == ErrorKind::unavailable) outage = error;
        fail(settings, source.subject, error, entry);
      }
      if (entry != known->second) changed.push_back(std::move(entry));
    }
  }

  Audited audit(const ExportSettings& settings, const std::string& name) try {
    const auto source =
        std::ranges::find(job_.subjects, name, [](const Exportable& each) { return each.subject.name; });
    const auto known = source == job_.subjects.end()
                           ? entries_.end()
                           : entries_.find({settings.name, to_lower(source->subject.target)});
    if (known == entries_.end() ||
        known->second.version != ledger::export_version(transaction_, known->second.target))
      return {name, Audited::Part::exported, "", Audited::State::behind};
    const lake::Request request = request_for(settings);
    const auto lake = module<lake::LakeModule>().open(request);
    return lake::audit_export(transaction_, *source, *lake->open(source->subject), request);
  } catch (const nlohmann::json::exception&) {
    return {name, Audited::Part::exported, "what is recorded there cannot be read"};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    return {name, Audited::Part::exported, error.what()};
  }

  void probe(const ExportSettings& settings, const Subject& subject) {
    const lake::Request request = request_for(settings);
    module<lake::LakeModule>().open(request)->require_own(subject);
  }

  std::vector<ledger::Export> changed;
  RowsWritten written;
  ExportOutcome outcome;

 private:
  // A copy of the store has its identity, but not its place. A folder may move together with it.
  std::string owner_at(const std::string& store, const ExportSettings& settings) {
    const bool are_files = store.starts_with('/') && settings.folder.starts_with('/');
    std::error_code ignored;
    const std::string place =
        are_files ? std::filesystem::relative(store, settings.folder, ignored).string() : store;
    return fmt::format("{}-{:016x}", ledger::store_identity(transaction_), hash_of(place));
  }

  lake::Request request_for(const ExportSettings& settings) {
    lake::Request request{settings, owner_at(job_.store, settings), session_};
    for (const std::string& place : ledger::read_whereabouts(transaction_).former_places)
      request.former_owners.push_back(owner_at(place, settings));
    return request;
  }

  std::optional<Exportable> if_due(Exportable source, ledger::Export& entry) {
    const std::int64_t version = ledger::export_version(transaction_, entry.target);
    // Whoever has loaded those rows exports them.
    if (source.has_checks && version != source.version && source.obstacle.empty() && !source.erases)
      return std::nullopt;
    if (source.has_checks && version != source.version && source.obstacle.empty())
      source.obstacle = "its newest rows are not checked yet";
    source.version = version;
    entry.needs_a_person = false;
    const bool is_current = entry.version == version && entry.obstacle.empty();
    entry.obstacle =
        entry.version == version && source.kind == Exportable::Kind::loaded ? "" : source.obstacle;
    const bool is_due = source.erases || (source.obstacle.empty() && !(is_current && job_.trusts_ledger));
    return is_due ? std::optional(std::move(source)) : std::nullopt;
  }

  void export_one(const Exportable& source, lake::Lake& lake, const lake::Request& request,
                  ledger::Export& entry) try {
    constexpr int tries_max = 4;
    for (int tries = 0; tries < tries_max; ++tries) {
      auto table = lake.open(source.subject);
      const std::int64_t version_before = table->contents().state.version;
      std::optional<std::int64_t> rows = lake::export_table(transaction_, source, *table, request);
      if (!rows) continue;
      if (!source.has_unpublished_rows() && !lake::plan_merge(table->contents().files).extents.empty())
        *rows += lake::merge_small_files(transaction_, source, *(table = lake.open(source.subject)), request);
      // It may have been out of the pipeline during a forget.
      table->tidy(source.erases ||
                  (entry.version == 0 && version_before != 0 && ledger::has_forgotten(transaction_)));
      const lake::Contents& contents = table->contents();
      const std::int64_t rows_before = std::exchange(entry.rows, 0);
      for (const lake::DataFile& file : contents.files) entry.rows += file.rows;
      entry.files = std::ssize(contents.files);
      if (!source.has_unpublished_rows()) entry.version = source.version;
      const bool has_written = *rows != 0 || contents.state.version != version_before;
      if (has_written || entry.exported_at.empty()) entry.exported_at = utc_text(now() / second * second);
      outcome.has_written = outcome.has_written || has_written;
      written[{entry.destination, entry.target}] = *rows;
      if (source.has_unpublished_rows() && entry.rows < rows_before)
        session_.report.warn(
            fmt::format("{} is held back, so {} lacks its changed rows until it is published again",
                        source.subject.name, entry.destination));
      return;
    }
    throw Error(ErrorKind::unavailable, source.subject.name + " keeps being changed by another program", {},
                "run again");
  } catch (const nlohmann::json::exception&) {
    throw Error(ErrorKind::usage,
                fmt::format("what is recorded there of {} cannot be read", source.subject.name), {},
                "check the address; or remove that table, and elek exports it anew");
  }

  // What a person must mend comes before what may pass.
  void fail(const ExportSettings& settings, const Subject& subject, const Error& error,
            ledger::Export& entry) {
    entry.obstacle = error.what();
    const ErrorKind kind = error.kind() == ErrorKind::unavailable ? error.kind() : ErrorKind::usage;
    entry.needs_a_person = kind == ErrorKind::usage;
    if (!outcome.failure || (kind == ErrorKind::usage && outcome.failure->kind() != kind))
      outcome.failure.emplace(
          kind,
          fmt::format("the export of {} to {} has stopped: {}", subject.name, settings.name, error.what()),
          settings.place, error.hint());
  }

  Transaction& transaction_;
  const ExportJob& job_;
  Session& session_;
  ExportEntries entries_;
};

}  // namespace

void prepare_exports(Transaction& transaction, const Pipeline& pipeline, std::vector<Exportable>& subjects) {
  ExportEntries unwanted = export_entries(transaction);
  const auto targets = targets_of(pipeline);
  std::set<std::string> exported;
  for (const ExportSettings& settings : pipeline.exports) {
    for (const std::string& name : settings.subjects) {
      const std::string& target = targets.at(name);
      const bool is_known = unwanted.erase({settings.name, target}) != 0;
      // A model may never have been built.
      if (!is_known && ledger::definition_of(transaction, target).empty()) continue;
      if (!is_known) ledger::add_export(transaction, settings.name, target);
      exported.insert(name);
    }
  }
  for (const auto& [key, entry] : unwanted) {
    if (!std::ranges::contains(std::views::values(targets), entry.target)) continue;
    ledger::remove_export(transaction, entry);
    ledger::note_written(transaction,
                         {ledger::Written::Kind::former_export, entry.destination, entry.target});
  }
  std::erase_if(subjects, [&](const Exportable& source) { return !exported.contains(source.subject.name); });
  for (Exportable& source : subjects) {
    source.version = ledger::export_version(transaction, source.subject.target);
    if (source.kind != Exportable::Kind::loaded) continue;
    transaction.create_index(source.subject.target, std::array{Column{"_elek_batch", {Kind::integer}}});
    index_windows(transaction, source.subject);
  }
}

ExportOutcome run_exports(Store& store, const Pipeline& pipeline, const ExportJob& job, Session& session) {
  if (pipeline.exports.empty()) return {};
  // Other threads could not use what the load has freed.
  ::malloc_trim(0);
  return store.with_enough_memory([&] {
    auto transaction = begin_exports(store, pipeline.store.lock_timeout);
    if (!transaction) return ExportOutcome{still_exporting()};
    ExportRound round(*transaction, job, session);
    for (const ExportSettings& settings : pipeline.exports) round.run(settings);
    transaction.reset();
    transaction = round.changed.empty() ? store.read() : store.write();
    for (const ledger::Export& entry : round.changed) ledger::update_export(*transaction, entry);
    list_exports(*transaction, pipeline, &round.written, session.report);
    transaction->commit();
    return round.outcome;
  });
}

std::vector<Audited> audit_exports(Store& store, const Pipeline& pipeline, const ExportJob& job,
                                   Session& session) {
  std::vector<Audited> found;
  if (pipeline.exports.empty()) return found;
  const auto transaction = begin_exports(store, pipeline.store.lock_timeout);
  if (!transaction) throw still_exporting();
  ExportRound round(*transaction, job, session);
  for (const ExportSettings& settings : pipeline.exports)
    for (const std::string& name : settings.subjects)
      found.emplace_back(round.audit(settings, name)).destination = settings.name;
  return found;
}

std::vector<std::pair<std::string, Error>> probe_exports(Store& store, const Pipeline& pipeline,
                                                         const std::string& place, Session& session) {
  std::vector<std::pair<std::string, Error>> errors;
  const auto transaction = store.read();
  if (pipeline.exports.empty() || !ledger::exists(*transaction)) return errors;
  const ExportJob job{.store = place};
  ExportRound round(*transaction, job, session);
  for (const ExportSettings& settings : pipeline.exports) {
    for (const Subject& subject : pipeline.subjects()) {
      const TableSettings* table = table_behind(pipeline, subject.name);
      try {
        if (table->pick == Pick::yes && std::ranges::contains(settings.subjects, subject.name))
          round.probe(settings, subject);
      } catch (const Error& error) {
        errors.emplace_back(
            table->name(),
            Error(error.kind(), fmt::format("its export to {}: {}", settings.name, error.what()),
                  settings.place, error.hint()));
      }
    }
  }
  return errors;
}

void report_exports(LedgerPort& transaction, const Pipeline& pipeline, Report& report) {
  if (!pipeline.exports.empty()) list_exports(transaction, pipeline, nullptr, report);
}

std::vector<FormerExport> former_exports(LedgerPort& transaction, const Pipeline& pipeline) {
  std::set<ledger::Written> all = ledger::read_written(transaction, ledger::Written::Kind::former_export);
  for (const ledger::Export& entry : ledger::read_exports(transaction))
    all.insert({ledger::Written::Kind::former_export, entry.destination, entry.target});
  const auto targets = targets_of(pipeline);
  for (const ExportSettings& settings : pipeline.exports)
    for (const std::string& name : settings.subjects)
      all.erase({ledger::Written::Kind::former_export, settings.name, targets.at(name)});
  std::vector<FormerExport> former;
  for (const auto& [kind, destination, target] : all) {
    const auto named = std::ranges::find(targets, target, [](const auto& entry) { return entry.second; });
    former.push_back({destination, target, named != targets.end() ? named->first : target});
  }
  return former;
}

}  // namespace elek
