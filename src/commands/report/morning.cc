#include "commands/report/morning.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "base/text.h"
#include "batch/writing/source.h"
#include "commands/report/charts.h"
#include "commands/report/page.h"
#include "ledger/batches.h"
#include "ledger/format.h"
#include "ledger/publishing/builds.h"
#include "ledger/runs.h"
#include "ledger/tables/tables.h"
#include "ledger/undone.h"
#include "publish/checks/check.h"
#include "spec/selection.h"

namespace elek {
namespace {

constexpr std::size_t reasons_shown = 12;
constexpr std::size_t repairs_shown = 12;
constexpr std::size_t undone_shown = 10;
constexpr std::size_t windows_shown = 40;
constexpr std::size_t findings_shown = 5;
constexpr std::size_t incidents_shown = 20;

void keep_first(Json& list, std::size_t count) {
  if (list.size() > count) list.erase(list.begin() + static_cast<std::ptrdiff_t>(count), list.end());
}

std::string to_the_minute(const std::string& moment) {
  return moment.empty() ? "" : moment.substr(0, 16) + " UTC";
}

// What the source has that the table has not, as far as it can be asked.
Json lag_of(const TableReport& table) {
  const auto behind = [](std::int64_t count, const std::string& words) {
    return Json{{"mark", count == 0 ? "pass" : "warn"}, {"words", count == 0 ? "up to date" : words}};
  };
  const Json unknown{{"mark", "skipped"}, {"words", "lag unknown"}};
  if (table.error) return {{"mark", "stopped"}, {"words", "fails"}};
  if (!table.holds.empty()) return {{"mark", "stopped"}, {"words", "stopped"}};
  if (table.has_no_files) return {{"mark", "warn"}, {"words", "no file is there"}};
  if (table.topic) {
    const std::optional<std::int64_t> lag = table.topic->lag();
    return lag ? behind(*lag, counted(*lag, "message") + " behind") : unknown;
  }
  if (table.database && table.database->lag_bytes)
    return behind(*table.database->lag_bytes, grouped(*table.database->lag_bytes) + " bytes of log behind");
  const std::int64_t waiting = table.batches.waiting;
  return table.knows_what_waits ? behind(waiting, counted(waiting, "file waits", "files wait")) : unknown;
}

class MorningPage {
 public:
  MorningPage(Transaction& transaction, const Pipeline& pipeline, const Report& status)
      : transaction_(transaction), pipeline_(pipeline), status_(status), data_(to_document(status)) {}

  Json fill() {
    data_["title"] = pipeline_.name();
    for (const char* list :
         {"next", "incidents", "troubles", "notes", "check_rows", "consumers", "exports", "sources"})
      if (!data_.contains(list)) data_[list] = Json::array();
    for (std::size_t index = 0; index < status_.advice.size(); ++index)
      data_["next"][index]["urgent"] = status_.advice[index].urgent;
    data_["open_incidents"] = data_["incidents"].size();
    keep_first(data_["incidents"], incidents_shown);
    data_["last_run"] = to_the_minute(has_ledger_ ? ledger::latest_run_start(transaction_) : "");
    for (const TableReport& result : status_.tables) {
      for (const TableReport& source : result.sources())
        if (source.error)
          trouble(result.name,
                  fmt::format("{} cannot be loaded: {}", label_of(result.name, result.name_of(source)),
                              source.error->describe()));
      const TableSettings* table = table_behind(pipeline_, result.name);
      table != nullptr ? add_table(*table, result) : void(data_["tables"].erase(result.name));
    }
    add_checks();
    add_models();
    add_exports();
    add_consumers();
    data_["verdict"] = !has_ledger_                                                     ? "empty"
                       : status_.needs_a_person() || status_.gravest_error() != nullptr ? "stopped"
                       : !stale_.empty() || has_late_export_                            ? "waiting"
                                                                                        : "well";
    return std::move(data_);
  }

 private:
  void add_table(const TableSettings& table, const TableReport& result) {
    Json& entry = data_["tables"][result.name];
    const std::int64_t id =
        has_ledger_ ? ledger::find_table(transaction_, table.subject.target).value_or(0) : 0;
    entry["flow"] = flow_chart(result.counts);
    entry["chart"] = id != 0 ? batch_chart(transaction_, id) : Json();
    entry["reason_count"] = entry["reasons"].size();
    keep_first(entry["reasons"], reasons_shown);
    keep_first(entry["repairs"], repairs_shown);
    for (const auto [sender, own] : std::views::zip(senders_of(table), result.sources()))
      data_["sources"].push_back(
          source_of(*sender, own, sender->sender.empty() ? entry : entry["sources"][own.name]));
    add_undone(entry, id);
    for (const Hold& hold : result.holds)
      trouble(result.name, fmt::format("{} is stopped ({}): {}", label_of(hold.batch, hold.sender),
                                       name_of(hold.cause), hold.message));
    if (result.awaiting_validator != 0)
      trouble(result.name,
              fmt::format("{} of {} for the validator", counted(result.awaiting_validator, "row"),
                          result.name + (result.awaiting_validator == 1 ? " waits" : " wait")));
    const auto note = [&](std::int64_t count, const char* singular, const char* plural) {
      if (count != 0)
        data_["notes"].push_back(fmt::format("{}: {}", result.name, counted(count, singular, plural)));
    };
    note(result.counts.lost, "row is lost", "rows are lost");
    note(result.open_quarantine.value_or(0), "row is open in quarantine", "rows are open in quarantine");
    if (result.batches.waiting != 0)
      trouble(result.name, fmt::format("{}: {} for the next run{}", result.name,
                                       counted(result.batches.waiting, "file waits", "files wait"),
                                       table.source->about().has_manifests ? ", or for a manifest" : ""));
  }

  static Json source_of(const TableSettings& sender, const TableReport& result, const Json& described) {
    Json source{{"table", sender.name()},
                {"name", (sender.sender.empty() ? "" : sender.sender + ", ") + sender.source->about().shown},
                {"lag", lag_of(result)},
                {"last_batch", result.last_batch},
                {"loaded_at", to_the_minute(result.loaded_at)}};
    if (result.database) source["database"] = described["database"];
    return source;
  }

  void add_undone(Json& entry, std::int64_t table_id) {
    Json& list = entry["undone"] = Json::array();
    if (table_id != 0)
      for (const ledger::UndoneBatch& batch : ledger::list_undone(transaction_, table_id))
        list.push_back({{"batch", batch.name},
                        {"rows", batch.rows},
                        {"who", batch.who},
                        {"why", batch.why},
                        {"undone_at", to_the_minute(batch.undone_at)}});
    const std::size_t count = list.size();
    keep_first(list, undone_shown);
    entry["undone_count"] = count;
  }

  void trouble(const std::string& subject, const std::string& text) {
    stale_.insert(subject);
    data_["troubles"].push_back(text);
  }

  // A model's windows are those of the table that it starts from.
  [[nodiscard]] const Subject* windowed_root(std::string name) const {
    for (const ModelDefinition& model : std::views::reverse(pipeline_.models))
      if (model.name == name && !model.inputs.empty()) name = model.inputs[0];
    for (const TableSettings& table : pipeline_.tables)
      if (table.subject.name == name && table.subject.window) return &table.subject;
    return nullptr;
  }

  Json window_strip(std::span<const CheckResult> results) {
    const CheckResult& check = results[0];
    Json strip = Json::array();
    const Subject* root = windowed_root(check.on);
    if (root == nullptr) return strip;
    const ledger::Verdicts verdicts =
        verdicts_of(transaction_, root->name == check.on ? root->target : check.on, check.name);
    // An assertion keeps only the windows that fail.
    if (std::ranges::all_of(verdicts,
                            [](const auto& entry) { return !entry.second.result.findings.empty(); }))
      return strip;
    for (const auto& [start, verdict] : std::views::drop(
             verdicts,
             static_cast<std::ptrdiff_t>(verdicts.size() - std::min(verdicts.size(), windows_shown)))) {
      const std::string label = root->window->label(start);
      const auto finding = std::ranges::find(results, label, &CheckResult::window);
      strip.push_back({{"window", label},
                       {"outcome", name_of(finding != results.end() ? finding->outcome
                                           : verdict.result.value   ? Outcome::pass
                                                                    : Outcome::skipped)}});
    }
    return strip;
  }

  void add_checks() {
    const auto same_check = [](const CheckResult& a, const CheckResult& b) {
      return a.on == b.on && a.name == b.name && a.sender == b.sender;
    };
    for (const auto results : std::views::chunk_by(status_.checks, same_check)) {
      const auto failure = std::ranges::find(results, Outcome::fail, &CheckResult::outcome);
      const CheckResult& worst = failure != results.end() ? *failure : results[0];
      Json row{{"name", worst.name},
               {"on", label_of(worst.on, worst.sender)},
               {"outcome", name_of(worst.outcome)},
               {"windows", window_strip(results)},
               {"findings", Json::array()},
               {"count", results.size()}};
      for (const CheckResult& result : results | std::views::reverse | std::views::take(findings_shown))
        if (!result.message.empty())
          row["findings"].push_back(
              {{"window", result.window}, {"message", result.message}, {"waived", result.waived}});
      data_["check_rows"].push_back(std::move(row));
      const std::string what =
          fmt::format("{} on {}{}{}", worst.name, worst.on, worst.window.empty() ? "" : " in ", worst.window);
      if (worst.outcome == Outcome::fail)
        trouble(worst.on, fmt::format("The check {} fails: {}", what, worst.message));
      if (worst.outcome == Outcome::warn && !worst.waived)
        data_["notes"].push_back("The check " + what + " warns");
    }
    data_.erase("checks");
  }

  void add_models() {
    for (const ModelReport& model : status_.models) {
      Json& entry = data_["models"][model.name];
      if (!model.published) stale_.insert(model.name);
      // What readers have is the last build that was published.
      const Report last{
          .models = {(has_ledger_ ? ledger::latest_build(transaction_, model.name, true) : std::nullopt)
                         .value_or(ModelReport{model.name})}};
      const Json built = to_document(last)["models"][model.name];
      for (const char* key : {"trace", "computed", "scope"}) entry[key] = built[key];
      entry["most"] = 0;
      for (const StepTrace& step : last.models[0].trace)
        entry["most"] = std::max(entry["most"].get<std::int64_t>(), step.rows);
    }
  }

  void add_exports() {
    for (const Json& entry : data_["exports"]) {
      if (entry["state"] == "current") continue;
      has_late_export_ = true;
      data_["troubles"].push_back(fmt::format("The export of {} to {} is behind.",
                                              entry["table"].get<std::string>(),
                                              entry["export"].get<std::string>()));
    }
  }

  void add_consumers() {
    for (const Consumer& consumer : pipeline_.consumers) {
      std::vector<std::string> stale;
      std::ranges::copy_if(consumer.reads, std::back_inserter(stale),
                           [&](const std::string& read) { return stale_.contains(read); });
      data_["consumers"].push_back({{"name", consumer.name},
                                    {"contact", consumer.contact},
                                    {"reads", consumer.reads},
                                    {"affected_by", stale}});
    }
  }

  Transaction& transaction_;
  const Pipeline& pipeline_;
  const Report& status_;
  Json data_;
  bool has_ledger_ = ledger::exists(transaction_);
  bool has_late_export_ = false;
  std::set<std::string> stale_;  // tables and models that their readers cannot rely on
};

}  // namespace

std::string morning_page(Transaction& transaction, const Pipeline& pipeline, const Report& status) {
  return render(Page::morning, MorningPage(transaction, pipeline, status).fill());
}

std::string drill_page(const Pipeline& pipeline, const Report& report) {
  Json data = to_document(*report.drill);
  data["title"] = pipeline.name();
  data["warnings"] = report.warnings;
  data["objects"] = report.objects;
  return render(Page::drill, std::move(data));
}

}  // namespace elek
