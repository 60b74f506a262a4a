#include "batch/audit/table_audit.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "base/text.h"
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
  const ledger::Fingerprint found = count_rows(transaction, target, layout).fingerprint;
  if (found == left) return "";
  if (found.rows == left.rows) return "something else has changed its rows";
  return fmt::format("it has {}, and elek left {}", counted(found.rows, "row"), grouped(left.rows));
}

// Visits each key whose open version is not its row, with the two.
using Mismatch = std::function<void(std::string_view key, const std::optional<StoredRow>& open,
                                    const std::optional<StoredRow>& row)>;
void compare_open_versions(ledger::KeyLog& log, const LoadedTable& table, const Mismatch& visit) {
  struct Side {
    RowPlace place;
    bool is_version;
  };
  KeyGroups<Side> groups(log.resources.sixteenths(6));
  const auto add = [&](const StoredRow& row, bool is_version) {
    const std::string_view key = table.layout.prefix(row.packed, table.layout.key().size());
    groups.add({{row.batch, row.line}, is_version}, key, row.packed.substr(key.size()));
  };
  const Dialect& dialect = log.transaction.dialect();
  const Subject& history = table.settings.history.value();
  scan_rows(log.transaction, dialect.table(table.settings.subject.target), table.layout,
            [&](const StoredRow& row, std::string_view) { add(row, false); });
  scan_rows(log.transaction,
            fmt::format("{} WHERE {} IS NULL", dialect.table(history.target),
                        quote_name(history.columns.back().name)),
            table.layout, [&](const StoredRow& row, std::string_view) { add(row, true); });
  groups.read(log.resources.sixteenths(1), [&](auto block) {
    for (const auto& [key, items] : block) {
      std::array<std::optional<StoredRow>, 2> sides;
      for (const auto& [side, row] : items)
        sides[side.is_version ? 0 : 1] = {row, side.place.batch, side.place.line};
      const auto& [open, row] = sides;
      if (items.size() != 2 || !open || !row || !log.fold.has_same_values(key, *open, *row))
        visit(key, open, row);
    }
  });
}

std::string against_history(ledger::KeyLog& log, const LoadedTable& table) {
  if (std::string difference = against_fingerprint(log.transaction, table.settings.history.value().target,
                                                   layout_of_history(table.settings));
      !difference.empty())
    return difference;
  std::int64_t keys = 0;
  compare_open_versions(log, table, [&](auto&&...) { ++keys; });
  return keys == 0 ? "" : fmt::format("the open version is not the table's row for {}", counted(keys, "key"));
}

std::string find_forgotten(ledger::KeyLog& log, const LoadedTable& table) {
  Transaction& transaction = log.transaction;
  const std::string& target = table.settings.subject.target;
  if (ledger::pending_erasures(transaction).contains(to_lower(target))) return "a forget is pending";
  ForgottenValues::Tester tester(table.forgotten);
  const char* where = nullptr;
  const auto look_at = [&](const char* place, std::string_view row) {
    if (where == nullptr && tester.has_row([&](std::size_t column) {
          return table.layout.value(row, table.layout.slot_of(column));
        }))
      where = place;
  };
  const auto look_in = [&](const char* place, const Subject& subject) {
    scan_rows(transaction, transaction.dialect().table(subject.target), table.layout,
              [&](const StoredRow& row, std::string_view) { look_at(place, row.packed); });
  };
  look_in("the table", table.settings.subject);
  if (table.settings.history) look_in("the history", *table.settings.history);
  log.scan_rows([&](std::string_view, std::string_view row) { look_at("the ledger", row); });
  const std::set<std::string> no_keys;
  for (const ledger::Batch& batch : ledger::batches_of_table(transaction, table.entry.id)) {
    stop_if_interrupted();
    if (where == nullptr && !EntryFinder(table, batch, table.forgotten, no_keys).find(transaction).empty())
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
  if (!found[0].difference.empty()) return found;
  ledger::KeyLog log(transaction, table.logged(), resources, 0);
  if (table.settings.history) found.push_back({subject.name, history, against_history(log, table)});
  if (!table.forgotten.empty()) found.push_back({subject.name, forgotten, find_forgotten(log, table)});
  return found;
}

void accept_table(Transaction& transaction, const LoadedTable& table, const std::string& why,
                  const Resources& resources) {
  recount_fingerprint(transaction, table);
  Gate gate(transaction, table, resources);
  ledger::record_decision(transaction, gate.begin_overrule().batch_id, "accept", 0, why);
  const auto& history = table.settings.history;
  // Only a history that is whole tells what the rows were.
  if (history && against_fingerprint(transaction, history->target, layout_of_history(table.settings)).empty())
    compare_open_versions(gate.log, table, std::bind_front(&Gate::note_found, &gate));
  gate.finish();
}

}  // namespace elek
