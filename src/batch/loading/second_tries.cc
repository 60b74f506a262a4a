#include "batch/loading/second_tries.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "batch/gate/witness.h"
#include "batch/loading/kept_batch.h"

namespace elek {
namespace {

ExternalValidator rejecting_all(const std::string& why) {
  return [message = "its batch was sent to quarantine: " + why](const Chunk& chunk, Verdict& verdict) {
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      if (verdict.removal(row)) verdict.refuse_removal(row, message);
      verdict.reject(row, {"", "released", message});
    }
    verdict.close();
  };
}

}  // namespace

void sort_by_arrival(std::vector<ledger::Batch>& batches) {
  std::ranges::sort(batches, [](const ledger::Batch& a, const ledger::Batch& b) {
    return a.kind != b.kind ? a.kind < b.kind : compare_arrival(a, b) < 0;
  });
}

void judge_again(TableLoader& table, TableReport& result, std::vector<ledger::Batch> batches,
                 const ledger::EntryFilter& filter, MergeScope::Rows rows) {
  const Destination to{table.to.store, table.to.table, table.to.run_id, table.to.session, result};
  sort_by_arrival(batches);
  for (const ledger::Batch& batch : batches) {
    KeptBatch kept(to, *table.feed, batch, filter);
    kept.rows = rows;
    BatchWriter writer(to, kept);
    for (bool has_more = true; has_more; stop_if_interrupted()) {
      writer.read(table.judge);
      const auto outcome = writer.write();
      if (outcome) kept.done(&*outcome);
      has_more = !outcome || kept.has_more();
    }
  }
}

void apply_earlier_fixes(TableLoader& table, const ledger::Batch& batch, BatchOutcome& outcome) {
  TableReport replayed;
  judge_again(table, replayed, {batch}, {.fixed_in = table.to.run_id}, MergeScope::Rows::retried);
  const auto transaction = table.to.store.read();
  const std::int64_t forgotten = outcome.counts.forgotten;
  outcome.counts = ledger::read_batch(*transaction, batch.id).counts;
  outcome.counts.forgotten = forgotten;
  outcome.reasons = ledger::recount_reasons(*transaction, batch);
  table.to.session.report.warn(fmt::format("{}: applied earlier edits again to {}", batch.name,
                                           counted(replayed.counts.received, "row")));
}

void release_stopped(TableLoader& table, const ledger::Batch& stopped, Release release) {
  const auto refuse = [&](const std::string& why, const char* hint) {
    return Error(ErrorKind::usage, why, {stopped.name}, hint);
  };
  if (stopped.kind != table.settings.source->about().kind)
    throw refuse("it is from a source that the table no longer has", "use elek discard");
  require_witness(*table.to.store.read(), table.to.table);
  release.hold = ledger::read_hold(*table.to.store.read(), stopped.id);
  const Cause cause = release.hold.cause;
  ReadBatch read{table.feed->again(stopped)};
  // Its rows are then doubted as a whole, and not for their own faults.
  read.batch->entry.set_aside =
      release.to_quarantine && cause != Cause::rejected && cause != Cause::schema && cause != Cause::halt;
  read.writer = std::make_unique<BatchWriter>(table.to, *read.batch, &release);
  const BatchJudge doubting(table.to.table.input, table.settings.subject.name, table.to.session,
                            rejecting_all(release.why), &table.to.table.forgotten);
  const bool is_read = read.writer->read(release.to_quarantine ? doubting : table.judge);
  const Judgement& judgement = read.writer->judgement();
  if (is_read && (!judgement.readable || (judgement.ambiguous && !release.to_quarantine)))
    throw refuse("its rows cannot be read: " + judgement.hold->message, "mend the file, or use elek discard");
  auto outcome = is_read ? read.writer->write() : std::nullopt;
  if (!outcome) throw refuse("it has changed since it was stopped", "let elek run judge it first");
  table.take(read, std::move(*outcome));
  table.report_validator();
}

void load_repair(TableLoader& table, std::unique_ptr<PendingBatch> repair) {
  ReadBatch read{std::move(repair)};
  read.writer = std::make_unique<BatchWriter>(table.to, *read.batch);
  auto outcome = read.writer->read(table.judge) ? read.writer->write() : std::nullopt;
  if (!outcome)
    throw Error(ErrorKind::unavailable, "another run has loaded rows meanwhile, so nothing was repaired",
                {table.settings.subject.name}, "try again, at best with elek run --follow stopped");
  table.take(read, std::move(*outcome));
  table.list_holds();
  table.report_validator();
}

}  // namespace elek
