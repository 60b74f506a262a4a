#include "ledger/builds.h"

namespace elek::ledger {

void record_build(Transaction& transaction, std::int64_t run_id, const ModelReport& model) {
  if (model.computed == "nothing")
    if (const auto last = latest_build(transaction, model.name); last && last->obstacle == model.obstacle)
      return;
  const std::int64_t id = transaction.integer(
      "INSERT INTO _elek_builds (run_id, model, published, computed, scope, obstacle) VALUES (?, ?, ?, ?, ?, "
      "?) RETURNING id",
      {run_id, model.name, model.published, model.computed, SqlValue::unless_empty(model.scope),
       SqlValue::unless_empty(model.obstacle)});
  std::int64_t position = 0;
  for (const StepTrace& step : model.trace)
    transaction.execute("INSERT INTO _elek_steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        {id, position++, step.verb, step.text, SqlValue::unless_empty(step.why), step.rows_in,
                         step.rows, step.unmatched, step.multiplied});
}

std::optional<ModelReport> latest_build(Transaction& transaction, const std::string& model,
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
      "SELECT verb, text, why, rows_in, rows_out, unmatched, multiplied FROM _elek_steps WHERE build_id = ? "
      "ORDER BY step",
      {id}, [&](SqlRow row) {
        report->trace.push_back({row[0].text(), row[1].text(), row[2].text(), row[3].integer(),
                                 row[4].integer(), row[5].maybe_integer(), row[6].maybe_integer()});
      });
  return report;
}

}  // namespace elek::ledger
