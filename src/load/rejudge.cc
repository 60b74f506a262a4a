#include "load/rejudge.h"

#include <fmt/format.h>
#include "base/interrupt.h"
#include "ledger/envelopes.h"
#include "load/apply.h"
#include "load/kept_rows.h"

namespace elek {

void Rejudge::run(std::vector<ledger::Batch> batches, const std::string& condition, bool overwrite) {
  std::ranges::sort(batches,
                    [](const ledger::Batch& a, const ledger::Batch& b) { return compare_arrival(a, b) < 0; });
  for (const ledger::Batch& batch : batches)
    for (std::int64_t after = -1; !slice(batch.id, condition, overwrite, after);) stop_if_interrupted();
}

bool Rejudge::slice(std::int64_t batch_id, const std::string& condition, bool overwrite,
                    std::int64_t& after) {
  ledger::Batch batch = ledger::read_batch(*store_.read(), batch_id);
  KeptRows rows(store_, batch, condition, after, table_.settings, sifter_.names());
  Intake::Plan plan = table_.plan_intake(store_, batch.file_id);
  plan.repair_was_counted = [&](std::int64_t line) { return rows.was_conflict(line); };
  Intake intake(std::move(plan), session_.resources);
  const Sifted sifted = sifter_.sift_again(rows, batch.name, batch.marks_in_doubt, intake, screen_);

  const auto transaction = store_.write_table(table_.settings.subject.target);
  if (ledger::read_batch(*transaction, batch_id).revision != batch.revision) return false;
  ledger::verify_current(*transaction, table_.entry);
  ledger::close_entries(*transaction, rows.ids, "replayed");
  MergeScope scope{.is_whole_file = false, .overwrite = overwrite};
  if (batch.of_topic())
    scope.arrival_of = [&, envelopes = ledger::read_envelopes(*transaction, batch_id)](std::int64_t line) {
      return table_.wall(envelopes.at(line).sent_at);
    };
  const Merged merged = apply_intake(*transaction, table_, batch, intake, sifted, std::move(scope), session_);
  Counts counts = batch.counts;
  counts += merged.counts;
  counts.received -= rows.fates.received;
  std::ranges::transform(counts.fates, rows.fates.fates, counts.fates.begin(), std::minus());
  if (counts[Fate::unverified] == 0) batch.failures = 0;
  if (rows.exhausted && sifted.unverified != 0) ++batch.failures;
  ledger::write_counts(*transaction, batch, counts);
  if (rows.exhausted)
    ledger::write_reasons(*transaction, batch.id, ledger::recount_reasons(*transaction, batch));
  stop_if_interrupted();
  transaction->commit();

  result_.counts += merged.counts;
  result_.counts += rows.passed_over;
  result_.reasons.add(sifted.reasons);
  result_.reasons.add(merged.reasons);
  after = rows.last_line;
  return rows.exhausted;
}

void retry_unverified(Store& store, const LoadedTable& table, const Screen& screen, Session& session,
                      TableReport& result) {
  std::vector<ledger::Batch> unverified = ledger::unverified_batches(*store.read(), table.entry.id);
  if (!unverified.empty())
    Rejudge(store, table, screen, session, result).run(std::move(unverified), "fate = 'unverified'", false);
}

void count_unverified(Transaction& transaction, const TableSettings& table, std::int64_t table_id,
                      TableReport& result) {
  result.awaiting_validator = result.escalated = 0;
  for (const ledger::Batch& batch : ledger::unverified_batches(transaction, table_id)) {
    result.awaiting_validator += batch.counts[Fate::unverified];
    if (table.validator && batch.failures > table.validator->retries)
      result.escalated += batch.counts[Fate::unverified];
  }
}

ValidatorLink::ValidatorLink(const TableSettings& table) {
  if (table.validator) validator_.emplace(*table.validator, table.subject.name, table.subject.columns);
}

Screen ValidatorLink::screen() {
  return validator_ ? std::bind_front(&Validator::screen, &*validator_) : Screen();
}

void ValidatorLink::close(Store& store, const LoadedTable& table, Report& report, TableReport& result) const {
  if (validator_ && !validator_->outage().empty())
    report.warn(fmt::format("{}: the validator is unavailable: {}", result.name, validator_->outage()));
  count_unverified(*store.read(), table.settings, table.entry.id, result);
}

}  // namespace elek
