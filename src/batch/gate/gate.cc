#include "batch/gate/gate.h"

#include "ledger/publishing/changes.h"

namespace elek {

Gate::Gate(Transaction& transaction, const LoadedTable& table, const Resources& resources)
    : transaction(transaction),
      table(table),
      rows_gate(transaction, table.settings.subject, table.layout, table.settings.is_exported),
      log(transaction, table.logged(), resources, rows_gate.state.last_log_id) {
  if (table.settings.history && !table.defers_history) history_.emplace(log, table);
}

const Write& Gate::begin(const Write& write) {
  const Write& begun = log.begin(write);
  if (history_) history_->begin(begun);
  return begun;
}

const Write& Gate::begin_overrule() {
  return begin(
      {.batch_id = ledger::last_arrived(transaction, table.entry).id, .kind = Write::Kind::overrule});
}

void Gate::pass(std::string_view key, const std::optional<StoredRow>& before,
                const std::optional<StoredRow>& after, std::span<const Event> events, bool is_alone) {
  has_passed_rows_ = true;
  if (table.settings.has_children && before &&
      (!after || (!table.settings.referred_to.empty() && before->packed != after->packed)))
    may_leave_orphans_ = true;
  rows_gate.change(key, before, after);
  log.append(key, before, after, events, is_alone);
  if (history_) history_->note(key, before, events);
  if (events.empty() && after) with_returned_rows_.insert(after->batch);
}

void Gate::pass_unlogged(std::string_view key, const std::optional<StoredRow>& before,
                         const std::optional<StoredRow>& after) {
  rows_gate.change(key, before, after);
  touch(key);
}

void Gate::write_block() {
  rows_gate.write();
  log.next_round();
}

void Gate::finish() {
  rows_gate.write();
  log.flush();
  if (history_) history_->finish(rows());
  // A row that a batch has only repeated returns with the line that it had in an earlier one.
  for (const std::int64_t id : with_returned_rows_)
    if (const ledger::Batch& batch = log.batches[id];
        !batch.lines_repeat &&
        (batch.version > 1 || table.settings.merge.replace == Replace::table || table.entry.is_shared))
      ledger::update_batch(transaction, id, {{"lines_repeat", true}});
  rows_gate.state.last_log_id = log.last_id;
  rows_gate.finish();
  if (may_leave_orphans_) ledger::note_lost_rows(transaction, table.entry.id, true);
  if (arrived_) table.note_arrival(transaction, *arrived_);
}

}  // namespace elek
