#include "publish/publish.h"

#include <fmt/format.h>
#include "base/interrupt.h"
#include "ledger/batches.h"
#include "ledger/publishing/builds.h"
#include "ledger/publishing/checks.h"
#include "ledger/tables/tables.h"
#include "publish/checks/silence.h"
#include "publish/model_builder.h"
#include "publish/table_obstacles.h"
#include "publish/temporary_models.h"

namespace elek {

namespace {

struct Checked {
  std::vector<CheckResult> results;
  ModelReport model;
};

// One try at publishing everything. Not every store can undo part of a transaction, so a model that
// fails after it was written ends the try, and the next one leaves it alone.
class Publication {
 public:
  Publication(Transaction& transaction, const Pipeline& pipeline, std::int64_t run_id, bool is_idle,
              const UnfitTables& unfit, std::map<std::string, Checked>& failed)
      : transaction_(transaction),
        pipeline_(pipeline),
        run_id_(run_id),
        is_idle_(is_idle),
        unfit_(unfit),
        failed_(failed),
        catalog_(catalog_of_tables(transaction, pipeline)) {}

  std::optional<Report> run() {
    std::vector<std::string> names(pipeline_.tables.size());
    std::ranges::transform(pipeline_.tables, names.begin(), &TableSettings::name);
    with_results_ = ledger::subjects_with_results(transaction_, names);
    for (const TableSettings& table : pipeline_.tables) {
      const bool is_read = table.pick != Pick::no && !unfit_.contains(table.name());
      is_read ? check_table(table) : pass_over(table);
      if (!table.history) continue;
      obstacles_[table.history->name] = obstacles_[table.subject.name];
      if (!is_read) continue;
      exportable.push_back(exportable.back());
      exportable.back().subject = *table.history;
    }
    for (const auto& [name, parent] : shrunk_)
      if (!parent.has_orphans) ledger::note_lost_rows(transaction_, parent.id, false);
    for (const ModelDefinition& model : pipeline_.models) {
      if (model.pick == Pick::no) continue;
      const auto earlier = failed_.find(model.name);
      Checked checked = earlier != failed_.end() ? earlier->second : build_model(model);
      if (earlier == failed_.end() && failed_.contains(model.name)) return std::nullopt;
      if (!checked.model.published) obstacles_[model.name] = model.name + " is not published";
      record(model.name, checked.results);
      ledger::record_build(transaction_, run_id_, checked.model, is_idle_);
      exportable.push_back(
          {checked.model.published ? catalog_.at(to_lower(model.name)) : Subject{model.name, model.name},
           model.query() != nullptr ? Exportable::Kind::query : Exportable::Kind::chain,
           checked.model.obstacle});
      found_.models.push_back(std::move(checked.model));
    }
    return std::move(found_);
  }

  std::vector<Exportable> exportable;

 private:
  void record(const std::string& subject, const std::vector<CheckResult>& results) {
    ledger::record_checks(transaction_, run_id_, subject, results, is_idle_);
    found_.checks.insert(found_.checks.end(), results.begin(), results.end());
  }

  // Returns what keeps readers of the subject from being published, if anything does.
  std::string evaluate(const Subject& subject, const Checks& checks, std::vector<CheckResult>& results) {
    for (const auto& check : checks) {
      if (check->reads_windows()) index_windows(transaction_, subject);
      std::ranges::move(check->evaluate({transaction_, subject, closed_before_[subject.name]}),
                        std::back_inserter(results));
    }
    ledger::apply_waivers(transaction_, results);
    const auto failure = std::ranges::find(results, Outcome::fail, &CheckResult::outcome);
    return failure != results.end() ? fmt::format("the check {} on {} failed", failure->name, subject.name)
                                    : "";
  }

  // Orphans are looked for only once a parent has lost rows, and then until there are none.
  std::string find_orphans(const TableSettings& table, std::vector<CheckResult>& results) {
    std::string obstacle;
    for (const Parent& parent : table.parents) {
      const auto shrunk = shrunk_.find(parent.name);
      if (shrunk == shrunk_.end() || shrunk->second.id == 0 || table.breaker.allows(Sign::orphans)) continue;
      std::vector<CheckResult> found;
      obstacle = std::max(obstacle, evaluate(table.subject, {make_orphan_check(table, parent)}, found));
      if (found[0].outcome == Outcome::pass) continue;
      shrunk->second.has_orphans = true;
      results.push_back(std::move(found[0]));
    }
    return obstacle;
  }

  void pass_over(const TableSettings& table) {
    if (unfit_.contains(table.name()))
      obstacles_[table.name()] = table.name() + ' ' + unfit_.at(table.name());
    // Its orphans are looked for when it is read again.
    for (const Parent& parent : table.parents) shrunk_[parent.name].has_orphans = true;
  }

  void check_table(const TableSettings& settings) {
    const Subject& table = catalog_.at(to_lower(settings.subject.name));
    const Checks checks = checks_of(settings);
    const ledger::TableOverview& known = overview_[to_lower(table.target)];
    if (const auto arrived = table.window ? ledger::arrival(transaction_, table.target) : std::nullopt;
        arrived && table.window)
      closed_before_[table.name] = table.window->closed_before(
          std::min(arrival_of_senders(settings, known, *arrived), table.window->zone.wall(now())));
    std::vector<CheckResult> results;
    std::string obstacle = evaluate(table, checks, results);
    if (std::string orphans = find_orphans(settings, results); obstacle.empty())
      obstacle = std::move(orphans);
    // A stopped batch has left no row that should not be read.
    exportable.push_back(
        {.subject = table, .obstacle = obstacle, .has_checks = !checks.empty() || !results.empty()});
    if (known.standing.has_lost_rows) shrunk_[table.name] = {known.id};
    for (CheckResult& result : check_silence(transaction_, settings, known.id)) {
      if (obstacle.empty() && result.outcome == Outcome::fail &&
          !settings.find_sender(result.sender)->is_optional)
        obstacle = label_of(table.name, result.sender) + " is silent";
      results.push_back(std::move(result));
    }
    if (settings.pick == Pick::needed && ledger::count_batches(transaction_, known.id) == 0 &&
        !settings.adopt)
      obstacle = table.name + " has not been loaded yet";
    const std::string lack = obstacle_of_sources(settings, known, failures_);
    obstacles_[table.name] = lack.empty() ? obstacle : lack;
    if (!results.empty() || with_results_.contains(table.name)) record(table.name, results);
  }

  Checked build_model(const ModelDefinition& model) {
    Checked checked{.model = {model.name}};
    std::string& obstacle = checked.model.obstacle;
    for (const std::string& input : model.inputs)
      if (obstacle.empty()) obstacle = obstacles_[input];
    if (!obstacle.empty()) return checked;

    if (model.query() == nullptr) closed_before_[model.name] = closed_before_[model.inputs[0]];
    try {
      const Subject subject =
          ModelBuilder(transaction_, model, catalog_, checked.model).build(checked.results);
      catalog_[to_lower(model.name)] = subject;
      obstacle = evaluate(subject, checks_of(model, subject), checked.results);
      if (!obstacle.empty() && checked.model.computed != "nothing") failed_[model.name] = checked;
    } catch (const Error& error) {
      if ((error.kind() != ErrorKind::input && error.kind() != ErrorKind::usage) || error.may_lack_memory())
        throw;
      obstacle = "it cannot be computed";
      checked.results = {{"build", model.name, Outcome::fail, {}, error.describe()}};
      failed_[model.name] = checked;
    }
    checked.model.published = obstacle.empty();
    return checked;
  }

  Transaction& transaction_;
  const Pipeline& pipeline_;
  std::int64_t run_id_;
  bool is_idle_;
  const UnfitTables& unfit_;
  std::map<std::string, Checked>& failed_;
  Catalog catalog_;
  ledger::Overview overview_ = ledger::read_overview(transaction_);
  std::vector<ledger::Failure> failures_ = ledger::read_failures(transaction_);
  std::set<std::string> with_results_;
  std::map<std::string, std::string> obstacles_;
  std::map<std::string, std::optional<Micros>> closed_before_;
  struct Shrunk {
    std::int64_t id = 0;
    bool has_orphans = false;
  };
  std::map<std::string, Shrunk> shrunk_;  // parents
  Report found_;
};
}  // namespace

void validate_checks(Transaction& transaction, const Pipeline& pipeline, const UnfitTables& unfit) {
  TemporaryModels temporaries(transaction, pipeline);
  for (const ModelDefinition& model : pipeline.models) ModelBuilder::verify_own(transaction, model);
  std::set<std::string> unread;
  for (const TableSettings& table : pipeline.tables) {
    if (table.pick == Pick::no || unfit.contains(table.name())) {
      unread.insert({table.name(), table.history ? table.history->name : ""});
      continue;
    }
    for (const auto& check : checks_of(table))
      check->validate({transaction, temporaries.subject(table.subject.name)});
  }
  for (const ModelDefinition& model : pipeline.models) {
    if (model.pick == Pick::no ||
        std::ranges::any_of(model.inputs, [&](const std::string& input) { return unread.contains(input); })) {
      unread.insert(model.name);
      continue;
    }
    const Subject& subject = temporaries.declare(model);
    for (const auto& check : checks_of(model, subject)) check->validate({transaction, subject});
  }
  temporaries.drop();
}

std::vector<Exportable> publish(Store& store, const Pipeline& pipeline, std::int64_t run_id, Report& report,
                                const UnfitTables& unfit) {
  const bool is_idle =
      !report.tables.empty() && std::ranges::all_of(report.tables, [](const TableReport& table) {
        return table.batches.committed == 0 &&
               table.counts.received == table.counts[Fate::halted] + table.counts[Fate::unverified];
      });
  for (std::map<std::string, Checked> failed;;) {
    std::optional<Report> found;
    std::vector<Exportable> exportable;
    try {
      store.with_enough_memory([&] {
        const auto transaction = store.write();
        Publication publication(*transaction, pipeline, run_id, is_idle, unfit, failed);
        found = publication.run();
        exportable = std::move(publication.exportable);
        if (found) prepare_exports(*transaction, pipeline, exportable);
        stop_if_interrupted();
        if (found) transaction->commit();
      });
    } catch (const StartOver&) {
      continue;
    }
    if (!found) continue;
    std::ranges::move(found->checks, std::back_inserter(report.checks));
    report.models = std::move(found->models);
    return exportable;
  }
}

void read_publication(Transaction& transaction, const Pipeline& pipeline, Report& report) {
  for (const TableSettings& table : pipeline.tables) {
    if (table.pick != Pick::yes) continue;
    Checks checks = checks_of(table);
    for (const Parent& parent : table.parents) checks.push_back(make_orphan_check(table, parent));
    for (CheckResult& result : ledger::standing_results(transaction, table.subject.name))
      if (std::ranges::contains(checks, result.name, &Check::name))
        report.checks.push_back(std::move(result));
    // A source is as silent if no run looks at it.
    if (const auto id = ledger::find_table(transaction, table.subject.target))
      std::ranges::move(check_silence(transaction, table, *id), std::back_inserter(report.checks));
  }
  for (const ModelDefinition& model : pipeline.models) {
    if (model.pick != Pick::yes) continue;
    std::ranges::move(ledger::standing_results(transaction, model.name), std::back_inserter(report.checks));
    report.models.push_back(
        ledger::latest_build(transaction, model.name)
            .value_or(ModelReport{.name = model.name, .obstacle = "it has not been built yet"}));
  }
}

}  // namespace elek
