#include "batch/gate/history_table.h"

#include <fmt/format.h>

#include "batch/gate/fingerprint.h"
#include "batch/gate/gate.h"
#include "ledger/format.h"
#include "ledger/publishing/changes.h"

namespace elek {

void verify_history(LedgerPort& transaction, const TableSettings& settings) {
  if (settings.history && transaction.has_table(settings.history->target) &&
      !(ledger::exists(transaction) &&
        ledger::definition_of(transaction, settings.history->target).starts_with("history")))
    throw Error(
        ErrorKind::usage,
        fmt::format("the store has a table {} that is no history of elek's", settings.history->target),
        settings.place, "rename or drop that table");
}

void prepare_history(Transaction& transaction, const LoadedTable& table, Session& session) {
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
  const std::string& own = table.settings.subject.target;
  if (known == definition) {
    session.report.warn(fmt::format("the table {} is gone from the store, so it is made anew", target));
  } else if (known.starts_with(fmt::format("history of {}.", table.entry.id)) &&
             transaction.has_table(target) &&
             compute_fingerprint(transaction, own, table.layout).fingerprint !=
                 ledger::read_subject(transaction, own).fingerprint) {
    // A past is read backwards from the table's rows, so the versions of a changed row would be lost.
    throw Error(ErrorKind::input,
                fmt::format("something else has changed the table {}, so its history cannot follow the new "
                            "contract or settings",
                            own),
                table.settings.place,
                "put those back, settle the change with elek verify, and then change them again");
  }
  ledger::define(transaction, target, definition);
  rebuild_history(transaction, table, session.resources);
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
