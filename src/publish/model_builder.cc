#include "publish/model_builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/hash.h"
#include "ledger/format.h"
#include "ledger/tables/tables.h"
#include "publish/temporary_models.h"

namespace elek {

namespace {

constexpr const char* draft_name = "_elek_draft";

std::string describe(const WindowSet& windows, const Window& labels) {
  constexpr std::size_t shown_max = 3;
  const Period every = labels.every;
  std::vector<std::string> parts;
  for (const auto& [start, end] : windows.ranges(every)) {
    const Micros last = period_start(end - 1, every);
    parts.push_back(labels.label(start) + (last != start ? " to " + labels.label(last) : ""));
  }
  if (windows.contains(Window::none)) parts.emplace_back("rows without a time");
  if (parts.size() > shown_max)
    return fmt::format("{}, from {}", counted(std::ssize(windows.starts()), "window"),
                       parts[0].substr(0, 10));
  return fmt::format("{}", fmt::join(parts, ", "));
}
}  // namespace

void index_windows(Transaction& transaction, const Subject& subject) {
  if (subject.window) transaction.create_index(subject.target, {&subject.columns[subject.window->column], 1});
}

void ModelBuilder::verify_own(Transaction& transaction, const ModelDefinition& model) {
  if (transaction.has_table(model.name) &&
      !(ledger::exists(transaction) && ledger::definition_of(transaction, model.name).starts_with("model")))
    model.setting.fail_at_name(fmt::format("the store has a table {} that is no model of elek's", model.name),
                               "give the model another name, or drop that table");
}

ledger::Reader place_of_model(LedgerPort& transaction, const ModelDefinition& model, const Catalog& catalog,
                              const Plan& whole) {
  std::string definition = whole.query.sql();
  for (const Plan::Step& step : whole.steps) definition += fmt::format(" {}", step.max_drop.value_or(1));
  std::vector<std::string> targets;
  targets.reserve(model.inputs.size());
  for (const std::string& input : model.inputs) targets.push_back(catalog.at(to_lower(input)).target);
  return {transaction, "model " + to_lower(model.name), definition, std::move(targets)};
}

// A query may read any table, and the clock, so it is run every time.
Subject ModelBuilder::build_query() {
  report_.computed = "whole";
  report_.scope = "it is a sql query";
  Subject subject = materialize_query(transaction_, model_, catalog_, draft_name, false);
  // A column of nothing but nulls keeps the type that its readers know.
  for (Column& column : subject.columns)
    if (const auto known = column.untyped ? gate_.type_of(column.name) : std::nullopt;
        known && (known->is_numeric() || !column.type.is_numeric()))
      column.type = *known;
  gate_.prepare(subject);
  const std::int64_t rows = gate_.replace_all(draft_name);
  report_.trace = {{.verb = "sql", .rows_in = rows, .rows = rows}};

  return subject;
}

WindowSet ModelBuilder::outdated(const Plan& whole, const ledger::Reader& place) {
  const auto everything = [&](std::string why) {
    report_.computed = "whole";
    report_.scope = std::move(why);
    return WindowSet::everything();
  };
  if (gate_.prepare(whole.subject) || place.redefined())
    return everything(place.is_new() ? "it is new" : "its definition has changed");
  WindowSet windows;
  for (std::size_t input = 0; input < model_.inputs.size(); ++input) {
    const WindowSet changed = place.changes(input);
    if (changed.empty()) continue;
    if (!whole.whole_because.empty()) return everything(whole.whole_because);
    if (!whole.by_window[input])
      return everything(fmt::format("{} has changed, and is not joined by window", model_.inputs[input]));
    if (changed.all()) return everything(fmt::format("all of {} has changed", model_.inputs[input]));
    windows.add(changed);
  }
  if (windows.empty()) return windows;
  report_.computed = "windows";
  report_.scope = describe(windows, *whole.subject.window) +
                  (whole.reach != 0 ? ", with the windows beside it for diff" : "");
  windows = windows.widened(whole.reach, whole.every);
  if (windows.scattered(whole.every)) return everything("the changes are spread over many windows");

  return windows;
}

Subject ModelBuilder::build(std::vector<CheckResult>& results) {
  if (model_.query() != nullptr) return build_query();
  const Dialect& dialect = transaction_.dialect();
  const Plan whole = compile(model_, catalog_, dialect);
  const Subject& subject = whole.subject;
  ledger::Reader seen = place_of_model(transaction_, model_, catalog_, whole);
  const WindowSet windows = outdated(whole, seen);
  if (windows.empty()) {
    for (const Plan::Step& step : whole.steps) report_.trace.push_back(step.trace);
    return subject;
  }
  const Plan plan = compile(model_, catalog_, dialect, {windows, windows.widened(-whole.reach, whole.every)});
  results = read_tallies(plan, gate_.replace_windows(subject, windows, plan.query), report_.trace);
  for (CheckResult& result : results)
    for (Finding& finding : result.findings) finding.key += hash_of(fmt::format("{}", windows.starts()));
  if (!windows.all() && !plan.order_by.empty()) gate_.reorder(plan.order_by);
  if (plan.whole_because.empty()) {
    index_windows(transaction_, subject);
    for (std::size_t input = 0; input < model_.inputs.size(); ++input)
      if (plan.by_window[input]) index_windows(transaction_, catalog_.at(to_lower(model_.inputs[input])));
  }

  seen.catch_up();
  return subject;
}

}  // namespace elek
