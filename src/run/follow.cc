#include <ranges>
#include <thread>

#include "base/interrupt.h"
#include "base/text.h"
#include "load/table_loader.h"
#include "publish/publish.h"
#include "run/commands.h"
#include "run/folder_feed.h"
#include "run/herald.h"
#include "stream/topic_loader.h"

namespace elek {
namespace {

void sleep_for(Micros time) { std::this_thread::sleep_for(std::chrono::microseconds(time)); }

// The report keeps the results of the last publication alone.
void audit(Run& run) {
  Report found;
  publish(*run.store, run.pipeline, run.id, found);
  run.session.report.checks = std::move(found.checks);
  run.session.report.models = std::move(found.models);
}

// Work that an outage puts off, without holding up any other.
class Patience {
 public:
  Patience(std::string subject, Herald& herald) : subject_(std::move(subject)), herald_(herald) {}

  void attempt(const std::function<void()>& work) {
    if (!pause_.due()) return;
    try {
      work();
      // Some turns have nothing to do, and prove nothing.
      if (steady_now() - last_try_ < 2 * second) return;
      pause_.reset();
      herald_.recovery(subject_);
    } catch (const ledger::Outdated&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      pause_.wait();
      last_try_ = pause_.next();
      herald_.outage(subject_, error);
    }
  }

 private:
  std::string subject_;
  Herald& herald_;
  Backoff pause_{second / 5, 10 * second};
  Micros last_try_ = 0;
};

// One thread takes the tables in turn. Within a batch, all cores judge.
class Follower {
 public:
  Follower(Run& run, Herald& herald) : run_(run), pace_(run.pipeline.pace), herald_(herald) {
    for (const LoadedTable& table : run.tables) {
      TableReport& result = run.report_on(table);
      Lane& lane = lanes_.emplace_back(table.settings, Patience(table.settings.subject.name, herald));
      if (table.settings.topic) {
        lane.feed = std::make_unique<TopicLoader>(run.into(table), pace_, run.tables.size(), result);
      } else {
        lane.feed = std::make_unique<FolderFeed>(run.into(table), pace_, result);
      }
    }
  }

  [[noreturn]] void go_on() {
    for (Backoff reports(second / 10, second / 10);; stop_if_interrupted()) {
      const Micros start = steady_now();
      for (Lane& lane : lanes_) lane.patience.attempt([&] { step(lane); });
      if (publication_is_due()) publishing_.attempt([&] { publish_now(); });
      if (reports.take()) herald_.update();
      let_others_in();
      if (committed_at_ < start) sleep_for(second / 200);
    }
  }

 private:
  struct Lane {
    const TableSettings& table;
    Patience patience;
    std::unique_ptr<Feed> feed;
    std::vector<std::function<bool()>> parents_loaded;
  };

  // A child's rows commit once its parents have all that they had when those rows were gathered.
  void step(Lane& lane) {
    if (lane.parents_loaded.empty()) {
      if (!lane.feed->gather()) return;
      std::vector<std::function<bool()>> marks;
      for (const Lane& other : lanes_)
        if (std::ranges::contains(lane.table.parents, other.table.subject.name, &Parent::name))
          marks.push_back(other.feed->mark());
      lane.parents_loaded = std::move(marks);
    }
    if (!std::ranges::all_of(lane.parents_loaded, [](const auto& loaded) { return loaded(); }) ||
        waits_for_a_parent(lane.table, run_.session.report))
      return;
    lane.parents_loaded.clear();
    lane.feed->commit();
    committed_at_ = steady_now();
  }

  // Without news it still runs now and then: freshness is checked by the clock, and others may have waived.
  [[nodiscard]] bool publication_is_due() const {
    const bool changed = std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.feed->changed; });
    // It locks out all writers, so it gets at most a fifth of the time.
    const Micros pause = std::max(pace_.publish_every, 4 * publishing_took_);
    return steady_now() - published_at_ >= (changed ? pause : std::max(pause, 10 * second));
  }

  void publish_now() {
    const Micros start = steady_now();
    audit(run_);
    run_.raise_alarms();
    for (Lane& lane : lanes_) lane.feed->changed = false;
    published_at_ = steady_now();
    publishing_took_ = std::min(published_at_ - start, minute);
  }

  void let_others_in() {
    if (steady_now() - committed_at_ < second && steady_now() - rested_at_ < 5 * second) return;
    if (run_.store->rest()) sleep_for(second / 8);
    rested_at_ = steady_now();
  }

  Run& run_;
  const Pace& pace_;
  Herald& herald_;
  std::vector<Lane> lanes_;
  Patience publishing_{"publication", herald_};
  Micros committed_at_ = 0;
  Micros published_at_ = steady_now();
  Micros publishing_took_ = 0;
  Micros rested_at_ = 0;
};

}  // namespace

void follow_pipeline(Pipeline pipeline, Session& session, const std::function<void(bool)>& on_update) {
  pipeline.store.follows = true;
  for (TableSettings& table : pipeline.tables) table.files.settle = table.files.settle.value_or(5 * second);
  Herald herald(session, on_update);
  std::optional<Run> run;
  try {
    for (Patience opening("the start", herald); !run; sleep_for(second / 100)) {
      stop_if_interrupted();
      opening.attempt([&] { run.emplace(pipeline, "follow", false, session); });
      herald.update();
    }
    herald.recovery("the start");
    session.observer.notice(
        {Notice::Level::info, "following",
         "following " + counted(std::ssize(run->tables), "table") + "; Ctrl-C or SIGTERM ends it"});
    Follower(*run, herald).go_on();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::interrupted) throw;
  }
  clear_interrupt();
  if (!run) return;
  Patience("the last publication", herald).attempt([&] {
    audit(*run);
    run->finish();
  });
}

}  // namespace elek
