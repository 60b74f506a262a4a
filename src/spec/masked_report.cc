#include "spec/masked_report.h"

#include "base/text.h"

namespace elek {

const Masking& masking_of(const Pipeline& pipeline, const std::string& subject) {
  static const Masking none;
  for (const TableSettings& table : pipeline.tables)
    if (equal_ignoring_case(table.subject.name, subject) ||
        (table.history && equal_ignoring_case(table.history->name, subject)))
      return table.input.masking;
  for (const ModelDefinition& model : pipeline.models)
    if (equal_ignoring_case(model.name, subject))
      for (const std::string& input : model.inputs)
        if (const Masking& masking = masking_of(pipeline, input)) return masking;
  return none;
}

namespace {

// The query of a check may read any table.
const Masking& masking_of_checks(const Pipeline& pipeline, const std::string& subject) {
  std::string queries;
  const auto note = [&](const Setting* checks) {
    for (const Setting& check : checks != nullptr ? checks->items() : std::span<const Setting>())
      if (const Setting* sql = check.find("sql")) queries += to_lower(sql->spelling()) + '\n';
  };
  for (const TableSettings& table : pipeline.tables)
    if (table.subject.name == subject && table.checks) note(&*table.checks);
  for (const ModelDefinition& model : pipeline.models)
    if (model.name == subject) note(model.setting.find("checks"));
  for (const TableSettings& table : pipeline.tables)
    if (table.input.masking && queries.contains(to_lower(table.subject.target))) return table.input.masking;
  for (const ModelDefinition& model : pipeline.models)
    if (queries.contains(to_lower(model.name)))
      if (const Masking& masking = masking_of(pipeline, model.name)) return masking;
  return masking_of(pipeline, subject);
}

}  // namespace

void mask_report(const Pipeline& pipeline, Report& report) {
  if (!pipeline.store.is_private) return;
  for (TableReport& table : report.tables) {
    const Masking& masking = masking_of(pipeline, table.name);
    masking.apply(table.reasons);
    for (Hold& hold : table.holds) masking.apply(hold);
  }
  // An error that points to a store or a data file as a whole may have been worded by that one's library.
  if (report.error && report.error->place().line == 0 && !report.error->place().file.empty() &&
      !report.error->place().file.starts_with("--")) {
    const Error& error = *report.error;
    const auto table = std::ranges::find_if(
        pipeline.tables, [](const TableSettings& each) { return each.input.masking.is_private; });
    report.error = Error(error.kind(), table->input.masking(error.what()), error.place(), error.hint());
  }
  for (CheckResult& check : report.checks) masking_of_checks(pipeline, check.on).apply(check);
  for (ModelReport& model : report.models) model.obstacle = masking_of(pipeline, model.name)(model.obstacle);
}

}  // namespace elek
