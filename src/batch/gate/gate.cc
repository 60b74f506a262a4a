#include "batch/gate/gate.h"

#include <fmt/format.h>

#include "ledger/format.h"
#include "ledger/publishing/changes.h"

namespace elek {

Gate::Gate(Transaction& transaction, const LoadedTable& table, const Resources& resources)
    : transaction(transaction),
      table(table),
      rows_gate(transaction, table.settings.subject, table.layout, table.settings.is_exported),
      log(transaction, table.logged(), resources, rows_gate.state.last_log_id) {
  if (table.settings.history) history_.emplace(log, table);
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

void Gate::note_found(std::string_view key, const std::optional<StoredRow>& before,
                      const std::optional<StoredRow>& after) {
  log.append(key, before, after, {}, false);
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
        !batch.lines_repeat && (batch.version > 1 || table.settings.merge.replace == Replace::table))
      ledger::update_batch(transaction, id, {{"lines_repeat", true}});
  rows_gate.state.last_log_id = log.last_id;
  rows_gate.finish();
  if (arrived_) ledger::note_arrival(transaction, table.settings.subject.target, *arrived_);
}

void verify_history(LedgerPort& transaction, const TableSettings& settings) {
  if (settings.history && transaction.has_table(settings.history->target) &&
      !(ledger::exists(transaction) &&
        ledger::definition_of(transaction, settings.history->target).starts_with("history")))
    throw Error(
        ErrorKind::usage,
        fmt::format("the store has a table {} that is no history of elek's", settings.history->target),
        settings.place, "rename or drop that table");
}

void prepare_history(Transaction& transaction, const LoadedTable& table, const Resources& resources) {
  const std::string target = table.settings.subject.target + "_history";
  const std::string known = ledger::definition_of(transaction, target);
  if (!table.settings.history) {
    if (known.starts_with("history")) ledger::define(transaction, target, "history that is no longer kept");
    return;
  }
  verify_history(transaction, table.settings);
  const std::string definition =
      fmt::format("history of {}.{} {}", table.entry.id, table.entry.generation, table.entry.layout_id);
  if (known == definition && transaction.has_table(target)) return;
  ledger::define(transaction, target, definition);
  rebuild_history(transaction, table, resources);
}

void rebuild_history(Transaction& transaction, const LoadedTable& table, const Resources& resources) {
  const std::string& target = table.settings.history->target;
  TableGate::make_anew(transaction, target, layout_of_history(table.settings), table.entry.layout_id);
  if (table.entry.offers_from)
    transaction.create_index(target, std::array{Column{"_elek_batch", {Kind::integer}}});
  Gate gate(transaction, table, resources);
  gate.touch_all();
  gate.finish();
}

}  // namespace elek
