#include "ledger/tables/removal.h"

#include <fmt/format.h>

#include "base/text.h"
#include "ledger/privacy/written.h"
#include "ledger/publishing/builds.h"
#include "ledger/publishing/changes.h"
#include "ledger/publishing/exports.h"
#include "ledger/schema.h"
#include "ledger/subjects.h"
#include "ledger/upgrade.h"

namespace elek::ledger {
namespace {

// SQLite would give the ids of deleted entries out again, and an old export would then edit other rows. So
// the last one stays, emptied and of no batch.
void keep_last_entry_id(LedgerPort& transaction, std::int64_t id) {
  if (transaction.integer("SELECT max(id) FROM _elek_quarantine") >= id) return;
  transaction.execute("DELETE FROM _elek_quarantine WHERE batch_id = 0");
  transaction.execute(
      "INSERT INTO _elek_quarantine (id, batch_id, line, fate, state, reasons) "
      "VALUES (?, 0, 0, 'quarantined', 'discarded', '[]')",
      {id});
}

// With those that it had before it was last made anew. Its entry stays, by which an erasure finds its kin.
void remove_table(LedgerPort& transaction, const std::string& target) {
  const std::string tables = "SELECT id FROM _elek_tables WHERE target = " + quote_text(target);
  const std::int64_t last_entry = transaction.integer("SELECT max(id) FROM _elek_quarantine");
  delete_owned(transaction, Owner::batch,
               fmt::format("SELECT id FROM _elek_batches WHERE table_id IN ({})", tables));
  keep_last_entry_id(transaction, last_entry);
  delete_owned(transaction, Owner::source,
               fmt::format("SELECT id FROM _elek_sources WHERE table_id IN ({})", tables));
  delete_owned(transaction, Owner::key, tables);
  delete_owned(transaction, Owner::table, tables);
  for (const char* old : old_past_tables)
    if (transaction.has_table(old))
      transaction.execute(fmt::format("DELETE FROM {} WHERE table_id IN ({})", old, tables));
  transaction.execute(
      "UPDATE _elek_tables SET retired = 1, totals = NULL, totals_through = NULL, pruned_totals = NULL, "
      "pruned_reasons = NULL WHERE target = ?",
      {target});
}

}  // namespace

std::vector<KnownSubject> known_subjects(LedgerPort& transaction) {
  using enum KnownSubject::Kind;
  std::vector<KnownSubject> known;
  transaction.query(
      "SELECT t.name, t.target, t.id, h.target FROM _elek_tables t LEFT JOIN _elek_subjects h ON h.target = "
      "t.target || '_history' AND h.definition LIKE 'history%' WHERE t.retired = 0 ORDER BY t.id",
      {}, [&](SqlRow row) {
        const std::string name = row[0].text();
        const std::string target = equal_ignoring_case(name, row[1].bytes()) ? name : row[1].text();
        known.emplace_back(table, name, target, row[2].integer());
        if (!row[3].is_null())
          known.emplace_back(history, name + "_history", target + "_history", row[2].integer());
      });
  for (const std::string& name : built_models(transaction))
    if (definition_of(transaction, name).starts_with("model")) known.emplace_back(model, name, name);
  return known;
}

// Its place in the change feed stays, so that whoever has read it knows a new one for another.
void remove_subject(LedgerPort& transaction, const KnownSubject& subject, bool keeps_name) {
  const std::string target = to_lower(subject.target);
  if (subject.kind == KnownSubject::Kind::table) remove_table(transaction, target);
  for (const Export& entry : read_exports(transaction)) {
    if (entry.target != target) continue;
    remove_export(transaction, entry);
    note_written(transaction, {Written::Kind::former_export, entry.destination, target});
  }
  define(transaction, target, "dropped");
  write_subject(transaction, target, {});
  transaction.execute("UPDATE _elek_subjects SET arrived = NULL WHERE target = ?", {target});
  delete_about(transaction, keeps_name ? "(no name)" : subject.name, target);
}

}  // namespace elek::ledger
