#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"
#include "commands/load/detach.h"
#include "ledger/positions/extracts.h"
#include "spec/selection.h"

namespace elek {

void leave_slot(LedgerPort& transaction, const Pipeline& pipeline, const ledger::SlotUser& user,
                const FeedOptions& options, Report& report) {
  const auto detaches = [&](const TableSettings* each) {
    return each->source->detach(transaction, user.source_id, options, report);
  };
  if (user.position.owner != options.store || std::ranges::none_of(pipeline.senders(), detaches))
    report.warn(
        fmt::format("the slot {0} in {1} is left as it is, as {2}; once nothing reads it, run there: SELECT "
                    "pg_drop_replication_slot('{0}'); DROP PUBLICATION {0}",
                    user.position.slot, user.position.database,
                    user.position.owner != options.store ? "it belongs to the store " + user.position.owner
                                                         : "the pipeline no longer names that database"));
  // A cursor that the table has by now stays where it is.
  ledger::write_position(transaction, user.source_id,
                         {user.position.batches + 1,
                          user.position.place.lsn == 0 ? user.position.place : ledger::SourcePlace{}});
}

void detach_table(Run& run, const std::string& table, const std::string& sender, const std::string& why) {
  Report& report = run.session.report;
  const auto transaction = run.store->write();
  const std::vector<ledger::SlotUser> users = ledger::slot_users(*transaction);
  const auto found = std::ranges::find_last_if(users, [&](const ledger::SlotUser& user) {
    return equal_ignoring_case(user.table, table) && (sender.empty() || user.sender == sender);
  });
  if (found.empty())
    throw Error(ErrorKind::usage, in_quotes(table) + " reads no database's log", {},
                "elek status shows each table's slot");
  const ledger::SlotUser& user = found.front();
  if (std::ranges::any_of(users, [&](const ledger::SlotUser& other) {
        return sender.empty() && other.table_id == user.table_id && other.source_id != user.source_id;
      }))
    throw Error(ErrorKind::usage, "several senders of " + in_quotes(table) + " read a log", {},
                "name one with --source");
  leave_slot(*transaction, run.pipeline, user, run.feed_options(), report);

  for (const ledger::Batch& stopped : ledger::stopped_batches(*transaction, user.table_id, user.source_id))
    if (stopped.kind == BatchKind::extract && user.position.place.lsn != 0)
      ledger::supersede_stopped(*transaction, stopped.id);
  ledger::record_decision(*transaction, ledger::last_committed(*transaction, user.table_id).id, "detach", 0,
                          why);
  transaction->commit();
  if (const TableSettings* known = table_behind(run.pipeline, user.table);
      known != nullptr && known->copy && known->copy->is_gone)
    return;
  report.messages.push_back(
      fmt::format("{} {} its rows. If the pipeline still has changes: log for it, the next run starts anew "
                  "with a snapshot.",
                  user.table, run.dry_run ? "would keep" : "is detached, and keeps"));
}

void warn_of_attached_tables(LedgerPort& ledger, const Pipeline& pipeline, Report& report) {
  for (const ledger::SlotUser& user : ledger::slot_users(ledger)) {
    const auto reads_on = [&](const TableSettings& table) {
      const TableSettings* sender = table.name() == user.table ? table.find_sender(user.sender) : nullptr;
      return sender != nullptr && sender->source->about().reads_a_slot;
    };
    if (!user.is_retired && std::ranges::none_of(pipeline.tables, reads_on))
      report.warn(
          fmt::format("the slot {} keeps its source's log for {}, which this pipeline does not read from "
                      "there; if none does, run elek detach {}{} --why REASON",
                      user.position.slot, label_of(user.table, user.sender), shell_word(user.table),
                      user.sender.empty() ? "" : " --source " + shell_word(user.sender)));
  }
}

}  // namespace elek
