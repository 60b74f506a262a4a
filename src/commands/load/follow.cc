#include <ranges>
#include <thread>

#include "base/interrupt.h"
#include "base/text.h"
#include "commands/load/commands.h"
#include "commands/load/follow_logger.h"
#include "commands/load/renewal.h"
#include "publish/publish.h"
#include "spec/masked_report.h"

namespace elek {
namespace {

void sleep_for(Micros time) { std::this_thread::sleep_for(std::chrono::microseconds(time)); }

// The report keeps the results of the last publication alone.
std::vector<Exportable> audit(Run& run) {
  Report found;
  std::vector<Exportable> exportable = run.audit(found);
  run.session.report.checks = std::move(found.checks);
  run.session.report.models = std::move(found.models);
  return exportable;
}

// Work that an outage puts off, without holding up any other.
class OutageRetry {
 public:
  OutageRetry(std::string subject, FollowLogger& logger) : subject_(std::move(subject)), logger_(logger) {}

  void attempt(const std::function<void()>& work) {
    if (!pause_.due()) return;
    try {
      work();
      // Some turns have nothing to do, and prove nothing.
      if (steady_now() - last_try_ < 2 * second) return;
      pause_.reset();
      logger_.recovery(subject_);
    } catch (const ledger::Outdated&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      pause_.wait();
      last_try_ = pause_.next();
      logger_.outage(subject_, error);
    }
  }

 private:
  std::string subject_;
  FollowLogger& logger_;
  Backoff pause_{second / 5, 10 * second};
  Micros last_try_ = 0;
};

// Tables that are related, and all have dated batches, load together. Any other stands alone.
std::vector<std::vector<TableLoader*>> group_by_dates(const std::vector<TableLoader*>& tables) {
  std::map<const TableLoader*, std::size_t> family;
  for (TableLoader* table : tables) {
    const std::size_t own = family.size();
    family[table] = own;
    for (const TableLoader* parent : table->parents)
      std::ranges::replace(std::views::values(family), std::size_t{family.at(parent)}, own);
  }
  std::set<std::size_t> undated;
  for (const auto& [table, number] : family)
    if (!table->settings.source->about().dated) undated.insert(number);
  std::vector<std::vector<TableLoader*>> groups;
  for (TableLoader* table : tables) {
    const auto group =
        std::ranges::find(groups, family.at(table), [&](const auto& known) { return family.at(known[0]); });
    (group == groups.end() || undated.contains(family.at(table)) ? groups.emplace_back() : *group)
        .push_back(table);
  }
  return groups;
}

// One thread takes the tables in turn. Within a batch, all cores judge.
class Follower {
 public:
  Follower(Run& run, FollowLogger& logger, Renewal& renewal)
      : run_(run), pace_(run.pipeline.pace), logger_(logger), renewal_(renewal) {
    for (const std::vector<TableLoader*>& tables :
         group_by_dates(run.loaders({.follows = true, .shares = run.pipeline.senders().size()})))
      groups_.emplace_back(tables, OutageRetry("the store for " + tables[0]->settings.label(), logger));
  }

  // Returns once the run has to start anew, with this pipeline.
  Pipeline go_on() {
    for (Backoff reports(second / 10, second / 10);; stop_if_interrupted()) {
      const Micros start = steady_now();
      for (Group& group : groups_) group.retry.attempt([&] { step(group); });
      if (publication_is_due()) publishing_.attempt([&] { publish_now(); });
      if (reports.take()) {
        run_.add_up();
        end_if_all_is_wrong();
        mask_report(run_.pipeline, run_.session.report);
        notify();
        logger_.update();
        if (std::optional<Pipeline> renewed = renewal_.look(run_)) return *std::move(renewed);
      }
      let_others_in();
      if (committed_at_ < start) sleep_for(second / 200);
    }
  }

 private:
  struct Group {
    std::vector<TableLoader*> tables;
    OutageRetry retry;
    std::vector<std::function<bool()>> parents_loaded;
  };

  // Nothing would mend that but a person, who then starts it again.
  void end_if_all_is_wrong() {
    const auto is_wrong = [](const TableReport& source) {
      return source.error && source.error->kind() != ErrorKind::unavailable;
    };
    const Report& report = run_.session.report;
    if (!run_.pipeline.databases.empty() ||
        !std::ranges::all_of(
            report.tables,
            [&](const TableReport& table) { return std::ranges::all_of(table.sources(), is_wrong); }) ||
        report.tables.empty())
      return;
    audit(run_);
    throw Error(*report.gravest_error());
  }

  // A child's rows commit once its parents have all that they had when those rows were gathered.
  void step(Group& group) {
    TableLoader& first = *group.tables[0];
    if (group.parents_loaded.empty()) {
      if (std::ranges::none_of(group.tables, &TableLoader::poll)) return note_changes(group);
      std::vector<std::function<bool()>> marks(first.parents.size());
      std::ranges::transform(first.parents, marks.begin(),
                             [](TableLoader* parent) { return parent->mark(); });
      group.parents_loaded = std::move(marks);
    }
    for (const auto [parent, is_loaded] : std::views::zip(first.parents, group.parents_loaded))
      if (!(parent->settings.is_optional && parent->is_behind()) && !is_loaded()) return;
    if (waits_for_a_parent(first)) return;
    group.parents_loaded.clear();
    load_tables(group.tables);
    note_changes(group);
  }

  void note_changes(const Group& group) {
    if (std::ranges::count_if(group.tables, &TableLoader::take_changes) == 0) return;
    has_changed_ = true;
    committed_at_ = steady_now();
  }

  // Without news it still runs now and then: freshness is checked by the clock, and others may have waived.
  [[nodiscard]] bool publication_is_due() const {
    // It locks out all writers, so it gets at most a fifth of the time.
    const Micros pause = std::max(pace_.publish_every, 4 * publishing_took_);
    return steady_now() - published_at_ >= (has_changed_ ? pause : std::max(pause, 10 * second));
  }

  void publish_now() {
    const Micros start = steady_now();
    std::vector<Exportable> exportable = audit(run_);
    run_.raise_alarms(!logger_.has_outage_beside_tables());
    has_published_ = true;
    has_changed_ = false;
    published_at_ = steady_now();
    publishing_took_ = std::min(published_at_ - start, minute);
    if (!run_.pipeline.exports.empty() && export_pause_.due() && steady_now() >= export_rest_until_)
      export_now(std::move(exportable));
  }

  // A steady stream is exported once a minute, as each commit costs a lake a snapshot and files. No failure
  // ends the loading.
  void export_now(std::vector<Exportable> exportable) {
    const Micros start = steady_now();
    const bool has_written = run_.update_exports(std::move(exportable), std::exchange(has_exported_, true));
    export_rest_until_ = steady_now() + std::min(4 * (steady_now() - start), 5 * minute);
    if (has_written || run_.export_failure) {
      export_pause_.wait();
    } else {
      export_pause_.reset();
    }
    if (run_.export_failure) return logger_.outage("exports", *run_.export_failure);
    logger_.recovery("exports");
  }

  void notify() {
    logger_.tell_lasting_outages(*run_.alerts);
    const Report& report = run_.session.report;
    if (has_published_ && !logger_.has_outage() && !report.needs_a_person() && !report.needs_another_try() &&
        heartbeats_.take())
      run_.alerts->beat();
    try {
      run_.alerts->poll();
    } catch (const Error& error) {
      // The loading tells of the store's outage.
      if (error.kind() != ErrorKind::unavailable) throw;
    }
  }

  void let_others_in() {
    if (steady_now() - committed_at_ < second && steady_now() - rested_at_ < 5 * second) return;
    if (run_.store->rest()) sleep_for(second / 8);
    rested_at_ = steady_now();
  }

  Run& run_;
  const Pace& pace_;
  FollowLogger& logger_;
  Renewal& renewal_;
  std::vector<Group> groups_;
  bool has_changed_ = false;
  bool has_published_ = false;
  bool has_exported_ = false;
  Backoff export_pause_{second, minute};
  Micros export_rest_until_ = 0;
  Backoff heartbeats_{minute, minute};
  OutageRetry publishing_{"publication", logger_};
  Micros committed_at_ = 0;
  Micros published_at_ = steady_now();
  Micros publishing_took_ = 0;
  Micros rested_at_ = 0;
};

Pipeline follow_until_renewed(Run& run, FollowLogger& logger, Renewal& renewal) try {
  return Follower(run, logger, renewal).go_on();
} catch (const ledger::Outdated&) {
  // Another command may have followed a change of a database first.
  std::optional<Pipeline> renewed = renewal.look_at_databases(run);
  if (!renewed) throw;
  return *std::move(renewed);
}

}  // namespace

void follow_pipeline(Pipeline pipeline, const Reopen& reopen, Session& session,
                     const std::function<void(bool)>& on_update) {
  FollowLogger logger(session, on_update);
  Renewal renewal(reopen);
  std::optional<Run> run;
  try {
    for (;;) {
      pipeline.store.follows = true;
      AlertSender without_store(pipeline, nullptr, session.report);
      for (OutageRetry opening("the start", logger); !run; sleep_for(second / 100)) {
        stop_if_interrupted();
        opening.attempt([&] {
          if (pipeline.tables.empty() && !store_exists(pipeline.store)) pipeline = reopen({});
          run.emplace(pipeline, "follow", false, session, FitJob{.loads = true});
        });
        logger.tell_lasting_outages(without_store);
        without_store.poll();
        logger.update();
      }
      logger.recovery("the start");
      session.observer.notice({Notice::Level::info, "following",
                               "following " + counted(std::ssize(session.report.tables), "table") +
                                   "; Ctrl-C or SIGTERM ends it"});
      Pipeline renewed = follow_until_renewed(*run, logger, renewal);
      OutageRetry("the last run", logger).attempt([&] { run->finish(); });
      run.reset();
      pipeline = std::move(renewed);
      Renewal::carry_over(pipeline, session.report);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::interrupted) throw;
  }
  clear_interrupt();
  if (!run) return;
  OutageRetry("the last publication", logger).attempt([&] {
    run->update_exports(audit(*run), true);
    run->finish();
  });
  // It was told to stop, so an outage is no failure of its own.
  for (TableReport& table : session.report.tables) {
    for (TableReport& source : table.sources()) {
      if (source.error && source.error->kind() == ErrorKind::unavailable) source.error.reset();
      if (source.error) source.failing_since = timestamp_text(now());
    }
    table.add_up();
  }
}

}  // namespace elek
