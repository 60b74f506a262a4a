#include "ledger/runs.h"

#include <algorithm>

#include "base/version.h"

namespace elek::ledger {

std::int64_t start_run(Transaction& transaction, std::string_view command) {
  return transaction.integer(
      "INSERT INTO _elek_runs (command, elek_version, started_at) VALUES (?, ?, ?) RETURNING id",
      {command, version(), timestamp_text(now())});
}

void finish_run(Transaction& transaction, std::int64_t run_id, const Report& report) {
  transaction.execute("UPDATE _elek_runs SET finished_at = ?, outcome = ? WHERE id = ?",
                      {timestamp_text(now()), report.needs_a_person() ? "stopped" : "done", run_id});
}

void record_checks(Transaction& transaction, std::int64_t run_id, std::span<const CheckResult> results) {
  for (const CheckResult& result : results)
    transaction.execute(
        "INSERT INTO _elek_checks (run_id, subject, name, batch, outcome, value, message) VALUES (?, ?, ?, "
        "?, ?, ?, ?)",
        {run_id, result.on, result.name, SqlValue::unless_empty(result.batch), name_of(result.outcome),
         result.value, SqlValue::unless_empty(result.message)});
}

std::vector<CheckResult> latest_results(Transaction& transaction, const std::string& subject,
                                        const std::string& name) {
  std::vector<CheckResult> results;
  transaction.query(
      "SELECT outcome, value, message FROM _elek_checks WHERE subject = ? AND name = ? AND batch IS NULL AND "
      "run_id = "
      "(SELECT max(run_id) FROM _elek_checks WHERE subject = ? AND name = ? AND batch IS NULL) ORDER BY id",
      {subject, name, subject, name}, [&](SqlRow row) {
        const auto outcome =
            static_cast<Outcome>(std::ranges::find(outcome_names, row[0].bytes()) - outcome_names.begin());
        results.push_back({name, subject, outcome, row[1].number(), row[2].text()});
      });
  return results;
}

}  // namespace elek::ledger
