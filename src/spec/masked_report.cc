#include "spec/masked_report.h"

#include "base/text.h"
#include "spec/selection.h"

namespace elek {

const Masking& masking_of(const Pipeline& pipeline, const std::string& subject) {
  static const Masking none;
  if (const TableSettings* table = table_behind(pipeline, subject)) return table->input.masking;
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
  // An error that points to a store or a data file as a whole may have been worded by that one's library.
  const auto mask_error = [](std::optional<Error>& error, const Masking& masking) {
    if (masking && error && error->place().line == 0 && !error->place().file.empty() &&
        !error->place().file.starts_with("--"))
      error = Error(error->kind(), masking(error->what()), error->place(), error->hint(), error->fault());
  };
  const auto mask_table = [&](TableReport& table, const Masking& masking) {
    masking.apply(table.reasons);
    for (Hold& hold : table.holds) masking.apply(hold);
    mask_error(table.error, masking);
  };
  for (TableReport& table : report.tables) {
    const Masking& masking = masking_of(pipeline, table.name);
    mask_table(table, masking);
    for (TableReport& sender : table.senders) mask_table(sender, masking);
  }
  mask_error(report.error, std::ranges::find_if(pipeline.tables, [](const TableSettings& each) {
                             return each.input.masking.is_private;
                           })->input.masking);
  for (CheckResult& check : report.checks) masking_of_checks(pipeline, check.on).apply(check);
  for (ModelReport& model : report.models) model.obstacle = masking_of(pipeline, model.name)(model.obstacle);
}

}  // namespace elek
