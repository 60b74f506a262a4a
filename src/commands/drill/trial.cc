#include "commands/drill/trial.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "batch/loading/second_tries.h"
#include "commands/run.h"
#include "ledger/publishing/checks.h"
#include "publish/publish.h"

namespace elek::drill {
namespace {

// Rows that were rejected or missed beyond those of the clean history.
std::optional<Alarm> alarm_on_rows(const TableReport& table, const TableReport& clean) {
  if (table.counts.lost > clean.counts.lost)
    return Alarm{"rows", "sequence", table.name, "",
                 counted(table.counts.lost - clean.counts.lost, "number") + " lost"};
  if (table.counts.rejected() <= clean.counts.rejected()) return std::nullopt;
  const std::vector<ReasonCount> usual = clean.reasons.sorted();
  for (const ReasonCount& reason : table.reasons.sorted()) {
    const auto is_as_often = [&](const ReasonCount& other) {
      return other.example.column == reason.example.column && other.example.rule == reason.example.rule &&
             other.rows >= reason.rows;
    };
    if (std::ranges::none_of(usual, is_as_often))
      return Alarm{"rows", reason.example.rule, table.name, reason.example.column,
                   counted(table.counts.rejected() - clean.counts.rejected(), "more row") + " in quarantine"};
  }
  return std::nullopt;
}

}  // namespace

// The real pipeline, with a person on call who lets everything through.
class Trials::TrialRun {
 public:
  TrialRun(const Trials& trials, const Damage* damage)
      : isolated(trials.document_, trials.history_, trials.scratch_, damage),
        session_{trials.session_.resources, silent_, report},
        run_(isolated.pipeline, "drill", true, session_),
        is_half_written_(damage != nullptr && damage->mishap == Damage::Mishap::half_written) {}

  void load(Micros sees, const std::function<void(const Alarm&)>& hear) {
    isolated.sees = sees;
    for (bool is_held = true; std::exchange(is_held, false);) {
      load_tables(loaders_);
      if (const std::optional<Error> error = take_error()) {
        if (error->kind() != ErrorKind::unavailable || isolated.act != 2) throw Error(*error);
        hear({"batch", "outage", "its folder", "", error->what()});
        ++isolated.act;
        load_tables(loaders_);
      }
      if (const std::optional<Error> error = take_error()) throw Error(*error);
      for (TableLoader* loader : loaders_) {
        const TableReport& result = loader->to.result;
        if (result.batches.waiting != 0 && result.holds.empty() && isolated.act == 1 && is_half_written_)
          hear({"batch", "unfinished", loader->settings.name(), "",
                "a file waits, as it is open for writing"});
        if (result.holds.empty()) continue;
        const Hold& hold = result.holds[0];
        hear({"batch", std::string(name_of(hold.cause)), loader->settings.name(), hold.batch, hold.message});
        let_through(loader->to.table, *loader);
        is_held = true;
      }
    }
    for (const CheckResult& check : std::exchange(report.checks, {}))
      if (check.outcome == elek::Outcome::warn)
        hear({"batch", check.name, check.on, check.batch, check.message});
  }

  // What fails is waived, so that the checks behind it get their turn. Returns the rows that models have
  // read.
  std::int64_t audit(const std::function<void(const Alarm&)>& hear) {
    std::int64_t rows_read = 0;
    for (std::size_t round = 0; round <= isolated.pipeline.models.size(); ++round) {
      Report found;
      publish(*run_.store, isolated.pipeline, run_.id, found);
      for (const ModelReport& model : found.models)
        if (model.published && !model.trace.empty()) rows_read += model.trace[0].rows;
      bool waived = false;
      const auto transaction = run_.store->write();
      for (const CheckResult& check : found.checks) {
        if (check.outcome != elek::Outcome::fail && check.outcome != elek::Outcome::warn) continue;
        const bool on_table = std::ranges::contains(report.tables, check.on, &TableReport::name);
        hear({on_table ? "table" : "model", check.name, check.on, check.window, check.message});
        if (check.outcome != elek::Outcome::fail || check.findings.empty()) continue;
        ledger::add_waiver(*transaction, check.on, check.name, check.findings, "drill");
        waived = true;
      }
      transaction->commit();
      if (!waived) break;
    }
    return rows_read;
  }

  Counts fates_of(const Damage& damage) {
    const LoadedTable& table = (*std::ranges::find(loaders_, damage.table, [](const TableLoader* each) {
                                 return each->settings.label();
                               }))->to.table;
    Counts counts;
    for (const ledger::Batch& batch : ledger::batches_of_table(*run_.store->read(), table.entry.id))
      if (batch.name.ends_with(damage.batch) || damage.files.contains(batch.name)) counts += batch.counts;
    return counts;
  }

  [[nodiscard]] Store& store() const { return *run_.store; }

  IsolatedPipeline isolated;
  Report report;

 private:
  std::optional<Error> take_error() {
    for (TableLoader* loader : loaders_)
      if (loader->to.result.error) return std::exchange(loader->to.result.error, std::nullopt);
    return std::nullopt;
  }

  void let_through(const LoadedTable& table, TableLoader& loader) const {
    const ledger::Batch stopped =
        ledger::stopped_batches(*run_.store->read(), table.entry.id, table.entry.source_id).at(0);
    try {
      release_stopped(loader, stopped, {"drill"});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::input) throw;
      const auto transaction = run_.store->write();
      ledger::discard_batch(*transaction, stopped);
      transaction->commit();
    }
  }

  Observer silent_;
  Session session_;
  Run run_;
  bool is_half_written_;
  std::vector<TableLoader*> loaders_ = run_.loaders();
};

Trials::Trials(Setting document, const History& history, std::string scratch, std::string schedule_name,
               Session& session)
    : schedule{std::move(schedule_name)},
      document_(std::move(document)),
      history_(history),
      scratch_(std::move(scratch)),
      session_(session),
      turns_(history.turns(schedule.name == "stream")) {
  TrialRun trial(*this, nullptr);
  const auto hear = [&](const Alarm& alarm) {
    if (!alarm.is_among(false_alarms)) false_alarms.push_back(alarm);
  };
  for (const History::Turn& turn : turns_) {
    session.observer.progress("drilling", "the clean history", after_turn_.size(), turns_.size());
    trial.load(turn.sees, hear);
    schedule.rows_read += trial.audit(hear);
    after_turn_.push_back(trial.report.tables);
  }
  schedule.runs = std::ssize(turns_);
  for (const TableReport& table : trial.report.tables) schedule.rows_read += table.counts.received;
  clean_.try_emplace(turns_.back().sees, *trial.store().write(), trial.isolated.pipeline);
}

const Snapshot& Trials::clean_at(Micros sees) const {
  if (!clean_.contains(sees)) {
    TrialRun trial(*this, nullptr);
    trial.load(sees, [](const Alarm&) {});
    clean_.try_emplace(sees, *trial.store().write(), trial.isolated.pipeline);
  }
  return clean_.at(sees);
}

Trials::Outcome Trials::suffer(const Damage& damage) const {
  const Delivery& delivery = *history_.find(damage.table, damage.batch);
  const Period period = period_of(history_.sender(damage.table), delivery.file);
  Outcome outcome{Impact::absorbed, {schedule.name}};
  // A later file may overwrite the damage, which has been served until then.
  Micros whole = delivery.arrival;
  for (const std::string& name : std::views::keys(damage.files))
    whole = std::max(whole, history_.find(damage.table, name)->arrival);
  whole = std::ranges::lower_bound(turns_, whole, {}, &History::Turn::sees)->sees;
  const Snapshot& clean_then = clean_at(whole);
  std::optional<Snapshot::Difference> at_first;

  TrialRun trial(*this, &damage);
  auto turn = std::ranges::lower_bound(turns_, delivery.arrival, {}, &History::Turn::sees);
  const auto ignore = [](const Alarm&) {};
  const auto hear = [&](const Alarm& alarm) {
    if (outcome.detection.alarm || alarm.is_among(false_alarms)) return;
    outcome.detection.alarm = alarm;
    outcome.detection.delay = turn->time - delivery.arrival;
    for (Micros end = period_end(delivery.arrival, period); end <= turn->sees; end = period_end(end, period))
      ++outcome.detection.windows_later;
    if (alarm.stage == "batch") outcome.fates = trial.fates_of(damage);
  };

  // Batch and stream agree, so all that came before is one run.
  if (turn != turns_.begin()) {
    trial.load(std::prev(turn)->sees, ignore);
    trial.audit(ignore);
  }
  for (; turn != turns_.end() && !outcome.detection.alarm; ++turn) {
    trial.load(turn->sees, hear);
    const auto compare = [&] {
      if (turn->sees == whole && !(at_first && at_first->any))
        at_first = clean_then.compare(*trial.store().write(), trial.isolated.pipeline);
    };
    if (damage.mishap != Damage::Mishap::none && trial.isolated.act == 1) {
      if (damage.mishap == Damage::Mishap::half_written && !outcome.detection.alarm) compare();
      ++trial.isolated.act;
      trial.load(turn->sees, hear);
    }
    compare();
    for (const auto [table, clean] :
         std::views::zip(trial.report.tables, after_turn_[static_cast<std::size_t>(turn - turns_.begin())]))
      if (const auto alarm = alarm_on_rows(table, clean)) hear(*alarm);
    if (!outcome.detection.alarm) trial.audit(hear);
  }
  trial.load(latest_moment, ignore);
  if (outcome.fates == Counts{}) outcome.fates = trial.fates_of(damage);

  Snapshot::Difference difference =
      clean_at(turns_.back().sees).compare(*trial.store().write(), trial.isolated.pipeline);
  if (at_first && !difference.any) difference = std::move(*at_first);
  outcome.impact = outcome.detection.alarm ? Impact::caught
                   : difference.any        ? Impact::silent
                                           : Impact::absorbed;
  outcome.models = std::move(difference.models);
  return outcome;
}

bool Trials::is_noisier_than(const Trials& other) const {
  for (const auto [table, usual] : std::views::zip(after_turn_.back(), other.after_turn_.back()))
    if (table.counts.rejected() > usual.counts.rejected()) return true;
  return !std::ranges::all_of(false_alarms,
                              [&](const Alarm& alarm) { return alarm.is_among(other.false_alarms); });
}

}  // namespace elek::drill
