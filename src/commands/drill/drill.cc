#include "commands/drill/drill.h"

#include <fmt/format.h>

#include <cmath>
#include <deque>

#include "base/text.h"
#include "base/unicode.h"
#include "commands/drill/remedies.h"
#include "commands/drill/trial.h"
#include "ledger/format.h"

namespace elek::drill {
namespace {

// A trial only rehearses, and a store that does not exist is then kept in temporary space.
std::string scratch_for(const Pipeline& pipeline, const DrillOptions& options, const Resources& resources) {
  if (options.scratch.empty())
    return public_name(pipeline.store).first == "file"
               ? "/dev/null/scratch" + std::filesystem::path(pipeline.store.location).extension().string()
               : "";
  const StoreSettings scratch{options.scratch};
  if (public_name(scratch) == public_name(pipeline.store) ||
      ledger::exists(*open_store(scratch, StoreAccess::read, resources)->read()))
    throw Error(ErrorKind::usage, "--scratch must be a store that elek does not use", {},
                "create an empty database");
  return options.scratch;
}

std::vector<FaultKind> kinds_named(const std::vector<std::string>& lists) {
  std::vector<FaultKind> kinds(fault_kinds().begin(), fault_kinds().end());
  std::vector<std::string_view> names(kinds.size());
  std::ranges::transform(kinds, names.begin(), &FaultKind::name);
  if (!lists.empty()) kinds.clear();
  for (const std::string& list : lists)
    for (const std::string_view name : split(list, ','))
      kinds.push_back(
          fault_kinds()[Setting(Setting::Shape::scalar, {"--fault"}, replace_all(std::string(name), "-", "_"))
                            .index_in(names)]);
  return kinds;
}

class Drill {
 public:
  Drill(const Pipeline& pipeline, const Setting& document, const DrillOptions& options, Session& session)
      : document_(document),
        options_(options),
        session_(session),
        kinds_(kinds_named(options.faults)),
        history_(pipeline, options.batches, session),
        scratch_(scratch_for(pipeline, options, session.resources)) {}

  DrillReport run() {
    const auto [batch, stream] =
        Setting(Setting::Shape::scalar, {"--schedule"}, options_.schedule)
            .choice<std::pair<bool, bool>>(
                {{"batch", {true, false}}, {"stream", {false, true}}, {"both", {true, true}}});
    const std::deque<Target> targets = choose_targets();
    if (batch) schedules_.push_back(play_clean(document_, "batch"));
    if (stream) schedules_.push_back(play_clean(document_, "stream"));

    DrillReport report{options_.seed};
    for (const Trials& trials : schedules_) {
      report.schedules.push_back(trials.schedule);
      for (const Alarm& alarm : trials.false_alarms)
        if (!alarm.is_among(report.false_alarms)) report.false_alarms.push_back(alarm);
    }
    for (const Target& target : targets) report.tables.push_back(drill(target));
    return report;
  }

 private:
  std::deque<Target> choose_targets() {
    const Pipeline& pipeline = history_.pipeline;
    std::vector<std::pair<const TableSettings*, const Delivery*>> batches;
    for (const TableSettings* sender : pipeline.senders()) {
      const TableSettings& table = *sender;
      if ((!options_.table.empty() && pipeline.table(options_.table).name() != table.name()) ||
          history_.of(table.label()).empty())
        continue;
      const Delivery* delivery =
          options_.batch.empty() ? &history_.typical(table) : history_.find(table.label(), options_.batch);
      if (delivery != nullptr) batches.emplace_back(&table, delivery);
    }
    if (batches.empty())
      throw Error(ErrorKind::usage,
                  options_.batch.empty() ? "there is no file to damage"
                                         : "there is no batch " + in_quotes(options_.batch),
                  {}, "a drill needs files, and their manifests if the source has any: see elek manifest");
    if (batches.size() > 1 && !(options_.where + options_.column + options_.group).empty())
      throw Error(ErrorKind::usage, "--where, --column and --group are about one table", {},
                  "name it with --table, or a sender's file with --batch");

    std::deque<Target> targets;
    for (const auto& [table, delivery] : batches) {
      targets.emplace_back(*table, *delivery, history_, options_, session_);
      if (const auto before = delivery - history_.of(table->label()).data(); before < 3)
        session_.report.warn(fmt::format("{} before {}, and checks need a history",
                                         counted(before, "batch comes", "batches come"),
                                         delivery->file.name));
    }
    return targets;
  }

  Trials play_clean(const Setting& document, const std::string& schedule) {
    try {
      return {document, history_, scratch_, schedule, session_};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage || !scratch_.empty() ||
          !history_.pipeline.store.location.contains("://"))
        throw;
      throw Error(ErrorKind::usage, error.what(), error.place(),
                  "the drill runs on SQLite; for PostgreSQL's own SQL, give an empty database as --scratch");
    }
  }

  TableDrill drill(const Target& target) {
    TableDrill result{target.table.label(), target.file, std::ssize(target.good)};
    for (const FaultKind& kind : kinds_) {
      session_.observer.progress("drilling", kind.name, result.faults.size(), kinds_.size());
      if (const auto fault = kind.make(target)) {
        result.faults.push_back(try_fault(kind, *fault, target));
      } else if (kind.is_for_any_table || !options_.faults.empty()) {
        session_.report.warn(
            fmt::format("{}: {} is left out, as {}", result.table, kind.name, fault.error()));
      }
    }
    if (result.faults.empty() && !options_.sweep)
      throw Error(ErrorKind::usage, "none of the faults can be tried on " + result.table, {},
                  "choose others with --fault, or another file with --batch");
    if (options_.sweep) sweep(target, result);
    return result;
  }

  FaultReport try_fault(const FaultKind& kind, const Fault& fault, const Target& target) {
    FaultReport report{std::string(kind.name), fault.description, fault.rows};
    for (const Trials& trials : schedules_) {
      Trials::Outcome outcome = trials.suffer(fault.damage);
      report.detections.push_back(outcome.detection);
      if (report.detections.size() > 1 && outcome.impact <= report.impact) continue;
      report.impact = outcome.impact;
      report.fates = outcome.fates;
      report.models = std::move(outcome.models);
    }
    if (report.impact == Impact::silent) report.proposal = propose(fault, target);
    return report;
  }

  // Empty if nothing helps.
  std::string propose(const Fault& fault, const Target& target) {
    const auto catches = [&](const Trials& trials) {
      return trials.suffer(fault.damage).impact == Impact::caught;
    };
    for (const std::string& remedy :
         remedies_for(fault.symptom, target, *history_.find(fault.damage.table, target.file)))
      if (const std::vector<Trials>& quiet = with_remedy(remedy);
          !quiet.empty() && std::ranges::all_of(quiet, catches))
        return remedy;
    return {};
  }

  // One for each schedule, or none if the remedy disturbs the clean history.
  const std::vector<Trials>& with_remedy(const std::string& remedy) {
    const auto [entry, is_new] = remedies_.try_emplace(remedy);
    if (!is_new) return entry->second;
    Setting document = document_;
    document.overlay(parse_yaml(remedy, "the proposal"));
    std::vector<Trials> quiet;
    for (const Trials& usual : schedules_) {
      try {
        quiet.push_back(play_clean(document, usual.schedule.name));
      } catch (const Error& error) {
        // A table's new window may not suit its models.
        if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::input) throw;
        return entry->second;
      }
      if (quiet.back().is_noisier_than(usual)) return entry->second;
    }
    entry->second.swap(quiet);
    return entry->second;
  }

  void sweep(const Target& target, TableDrill& result) {
    std::map<std::int64_t, TableDrill::Loss> losses;
    const auto is_silent = [&](std::int64_t rows) {
      if (!losses.contains(rows)) {
        session_.observer.progress("drilling", "the sweep", losses.size(), 16);
        const Trials::Outcome outcome = schedules_[0].suffer(loss_of(target, target.sample(rows)).damage);
        losses[rows] = {rows, outcome.impact, outcome.detection.alarm.value_or(Alarm{}).name};
      }
      return losses[rows].impact == Impact::silent;
    };
    for (const std::int64_t percent : {0, 1, 2, 5, 10, 20, 50, 100})
      is_silent(std::max<std::int64_t>(result.rows * percent / 100, 1));
    // Each edge of a band lies between two losses that were tried.
    for (auto below = losses.begin(); std::next(below) != losses.end();) {
      const std::int64_t low = below->first;
      const std::int64_t high = std::next(below)->first;
      if (is_silent(low) != is_silent(high) && high - low > 1 + (low / 100)) {
        is_silent((low + high) / 2);
      } else {
        ++below;
      }
    }
    for (const auto& [rows, loss] : losses) result.sweep.push_back(loss);
    if (const auto bands = result.unseen_bands(); !bands.empty())
      result.sweep_proposal = propose(loss_of(target, target.sample(bands[0].first)), target);
  }

  const Setting& document_;
  const DrillOptions& options_;
  Session& session_;
  std::vector<FaultKind> kinds_;
  History history_;
  std::string scratch_;
  std::vector<Trials> schedules_;
  std::map<std::string, std::vector<Trials>> remedies_;
};

}  // namespace

void run(const Pipeline& pipeline, const Setting& document, const DrillOptions& options, Session& session) {
  const DrillReport& report = session.report.drill.emplace(Drill(pipeline, document, options, session).run());
  session.report.objects =
      report.count(Impact::silent) != 0 || std::ranges::any_of(report.tables, [](const TableDrill& table) {
        return !table.unseen_bands().empty();
      });
}

}  // namespace elek::drill
