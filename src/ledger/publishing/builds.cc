#include "ledger/publishing/builds.h"

namespace elek::ledger {

void record_build(LedgerPort& transaction, std::int64_t run_id, const ModelReport& model, bool is_idle) {
  const auto same_rows = [](const StepTrace& a, const StepTrace& b) {
    return a.rows == b.rows && a.text == b.text;
  };
  if (model.computed == "nothing" || is_idle)
    if (const auto last = latest_build(transaction, model.name);
        last && last->obstacle == model.obstacle &&
        (model.computed == "nothing" ||
         (last->scope == model.scope && std::ranges::equal(last->trace, model.trace, same_rows))))
      return;
  const std::int64_t id = transaction.integer(
      "INSERT INTO _elek_builds (run_id, model, published, computed, scope, obstacle) VALUES (?, ?, ?, ?, ?, "
      "?) RETURNING id",
      {run_id, model.name, model.published, model.computed, SqlValue::unless_empty(model.scope),
       SqlValue::unless_empty(model.obstacle)});
  std::int64_t position = 0;
  for (const StepTrace& step : model.trace)
    transaction.execute("INSERT INTO _elek_build_steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        {id, position++, step.verb, step.text, SqlValue::unless_empty(step.why), step.rows_in,
                         step.rows, step.unmatched, step.multiplied});
}

std::vector<std::string> built_models(LedgerPort& transaction) {
  std::vector<std::string> names;
  transaction.query("SELECT DISTINCT model FROM _elek_builds WHERE published = 1 ORDER BY model", {},
                    [&](SqlRow row) { names.push_back(row[0].text()); });
  return names;
}

std::optional<ModelReport> latest_build(LedgerPort& transaction, const std::string& model,
                                        bool published_only) {
  std::optional<ModelReport> report;
  std::int64_t id = 0;
  transaction.query(
      "SELECT id, published, computed, scope, obstacle FROM _elek_builds WHERE model = ? AND "
      "(? = 0 OR (published = 1 AND computed <> 'nothing')) ORDER BY id DESC LIMIT 1",
      {model, published_only}, [&](SqlRow row) {
        id = row[0].integer();
        report = {model, row[1].integer() != 0, row[2].text(), row[3].text(), row[4].text()};
      });
  if (!report) return report;
  transaction.query(
      "SELECT verb, text, why, rows_in, rows_out, unmatched, multiplied FROM _elek_build_steps WHERE "
      "build_id = ? ORDER BY step",
      {id}, [&](SqlRow row) {
        report->trace.push_back({row[0].text(), row[1].text(), row[2].text(), row[3].integer(),
                                 row[4].integer(), row[5].maybe_integer(), row[6].maybe_integer()});
      });
  return report;
}

}  // namespace elek::ledger
