#include "batch/audit/table_audit.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "batch/audit/open_versions.h"
#include "batch/gate/fingerprint.h"
#include "batch/gate/gate.h"
#include "batch/privacy/entry_finder.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/totals.h"
#include "store/table_sql.h"

namespace elek {
namespace {

std::string against_fingerprint(Transaction& transaction, const std::string& target,
                                const RowLayout& layout) {
  const ledger::Fingerprint left = ledger::read_subject(transaction, target).fingerprint;
  const ledger::Fingerprint found = compute_fingerprint(transaction, target, layout).fingerprint;
  if (found == left) return "";
  if (found.rows == left.rows) return "something else has changed its rows";
  return fmt::format("it has {}, and elek left {}", counted(found.rows, "row"), grouped(left.rows));
}

std::string against_history(ledger::KeyLog& log, const LoadedTable& table) {
  if (std::string difference = against_fingerprint(log.transaction, table.settings.history.value().target,
                                                   layout_of_history(table.settings));
      !difference.empty())
    return difference;
  std::int64_t keys = 0;
  compare_open_versions(log, table.settings.history.value().target, [&](auto&&...) { ++keys; });
  return keys == 0 ? "" : fmt::format("the open version is not the table's row for {}", counted(keys, "key"));
}

std::string find_forgotten(ledger::KeyLog& log, const LoadedTable& table) {
  Transaction& transaction = log.transaction;
  const std::string& target = table.settings.subject.target;
  if (ledger::pending_erasures(transaction).contains(to_lower(target))) return "a forget is pending";
  const ForgottenValues values = table.forgotten.without_learnt_keys();
  ForgottenValues::Tester tester(values);
  const StoredCells cells(table.input, table.layout);
  const char* where = nullptr;
  const auto look_at = [&](const char* place, std::string_view row) {
    if (where == nullptr && tester.duty_for(cells.of(row)).is_open(cells.of(row))) where = place;
  };
  const auto look_in = [&](const char* place, const Subject& subject) {
    scan_rows(transaction, transaction.dialect().table(subject.target), table.layout,
              [&](const StoredRow& row, std::string_view) { look_at(place, row.packed); });
  };
  look_in("the table", table.settings.subject);
  if (table.settings.history) look_in("the history", *table.settings.history);
  log.scan_rows([&](std::string_view, std::string_view row) { look_at("the ledger", row); });
  for (const ledger::Batch& batch : ledger::batches_of_table(transaction, table.entry.id)) {
    stop_if_interrupted();
    if (where == nullptr &&
        std::ranges::any_of(EntryFinder(table, batch, values, Screening::Depth::load).find(transaction),
                            &EntryFinder::Found::is_open))
      where = "the quarantine";
  }
  return where == nullptr ? "" : fmt::format("{} has a forgotten value; forget it again", where);
}

}  // namespace

std::vector<Audited> audit_table(Transaction& transaction, const LoadedTable& table,
                                 const Resources& resources) {
  using enum Audited::Part;
  const Subject& subject = table.settings.subject;
  std::vector<Audited> found{
      {subject.name, rows, against_fingerprint(transaction, subject.target, table.layout)},
      {subject.name, totals,
       ledger::totals_agree(transaction, table.entry.id) ? "" : "status does not add up to the batches"}};
  if (!found[0].difference.empty()) {
    if (table.settings.history) found.push_back({subject.name, history, "", Audited::State::behind});
    return found;
  }
  ledger::KeyLog log(transaction, table.logged(), resources, 0);
  if (table.settings.history) found.push_back({subject.name, history, against_history(log, table)});
  if (!table.forgotten.empty()) found.push_back({subject.name, forgotten, find_forgotten(log, table)});
  return found;
}

void accept_table(Transaction& transaction, const LoadedTable& table, const std::string& why,
                  const Resources& resources) {
  const std::string key = names_of(table.layout.key());
  const std::string repeated = fmt::format("FROM {} GROUP BY {} HAVING count(*) > 1",
                                           transaction.dialect().table(table.settings.subject.target), key);
  if (transaction.integer(fmt::format("SELECT 1 {} LIMIT 1", repeated)) != 0)
    throw Error(ErrorKind::input,
                fmt::format("{} has a key twice, so it cannot be accepted", table.settings.subject.target),
                {}, fmt::format("find such rows with SELECT {} {}", key, repeated));
  recount_fingerprint(transaction, table);
  Gate gate(transaction, table, resources);
  const Write& overrule = gate.begin_overrule();
  ledger::record_decision(transaction, overrule.batch_id, "accept", 0, why);
  ledger::note_wait(transaction, table.entry.id, "");
  const auto& history = table.settings.history;
  // Only a history that is whole tells what the rows were.
  if (history && against_fingerprint(transaction, history->target, layout_of_history(table.settings)).empty())
    compare_open_versions(
        gate.log, history->target, [&](std::string_view key, const auto& open, const auto& row) {
          log_found_change(gate.log, overrule, table.settings.subject.window, key, open, row);
          gate.touch(key);
        });
  gate.finish();
}

}  // namespace elek
