#include "ledger/publishing/exports.h"

#include "base/security/crypto.h"
#include "base/text.h"

namespace elek::ledger {
std::vector<Export> read_exports(LedgerPort& transaction) {
  std::vector<Export> all;
  transaction.query(
      "SELECT destination, target, version, row_count, file_count, exported_at, obstacle, needs_a_person "
      "FROM _elek_exports",
      {}, [&](SqlRow row) {
        all.push_back({row[0].text(), row[1].text(), row[2].integer(), row[3].integer(), row[4].integer(),
                       row[5].text(), row[6].text(), row[7].integer() != 0});
      });
  return all;
}

void add_export(LedgerPort& transaction, const std::string& destination, const std::string& target) {
  transaction.lock_ledger();
  if (store_identity(transaction).empty())
    transaction.execute("UPDATE _elek_ledger SET identity = ?", {random_hex(8)});
  transaction.execute("INSERT INTO _elek_exports VALUES (?, ?, 0, 0, 0, '', '', 0)", {destination, target});
  if (export_version(transaction, target) != 0) return;
  const Micros version = now();
  transaction.execute("UPDATE _elek_subjects SET export_version = ? WHERE target = ?", {version, target});
  note_slices(transaction, target, version, SliceSet::everything());
}

void remove_export(LedgerPort& transaction, const Export& entry) {
  // The versions that it may have stay on record, under no target, in case it comes back.
  transaction.execute(
      "INSERT INTO _elek_changed_slices (target, version, partition_start) SELECT DISTINCT '', version, 0 "
      "FROM _elek_changed_slices WHERE target = ? AND version >= ?",
      {entry.target, entry.version});
  transaction.execute("DELETE FROM _elek_exports WHERE destination = ? AND target = ?",
                      {entry.destination, entry.target});
  if (transaction.integer("SELECT count(*) FROM _elek_exports WHERE target = ?", {entry.target}) != 0) return;
  transaction.execute("UPDATE _elek_subjects SET export_version = NULL WHERE target = ?", {entry.target});
  transaction.execute("DELETE FROM _elek_changed_slices WHERE target = ?", {entry.target});
}

void update_export(LedgerPort& transaction, const Export& entry) {
  transaction.execute(
      "UPDATE _elek_exports SET version = ?, row_count = ?, file_count = ?, exported_at = ?, obstacle = ?, "
      "needs_a_person = ? WHERE destination = ? AND target = ? AND version <= ?",
      {entry.version, entry.rows, entry.files, entry.exported_at, entry.obstacle, entry.needs_a_person,
       entry.destination, entry.target, entry.version});
  transaction.execute(
      "DELETE FROM _elek_changed_slices WHERE target = ? AND version < (SELECT min(version) FROM "
      "_elek_exports WHERE target = ?)",
      {entry.target, entry.target});
}

std::string store_identity(LedgerPort& transaction) {
  return transaction.text("SELECT identity FROM _elek_ledger");
}

std::int64_t export_version(LedgerPort& transaction, const std::string& target) {
  return transaction.integer("SELECT export_version FROM _elek_subjects WHERE target = ?",
                             {to_lower(target)});
}

void note_slices(LedgerPort& transaction, const std::string& target, std::int64_t version,
                 const SliceSet& slices) {
  constexpr std::array<std::string_view, 4> columns{"target", "version", "partition_start", "batch_id"};
  std::vector<SqlValue> values;
  if (slices.all()) values = {target, version, 0, SqlValue()};
  for (const Slice& slice : slices.some())
    values.insert(values.end(), {target, version, slice.partition, slice.batch});
  transaction.insert("_elek_changed_slices", columns, values);
}

bool is_lost_version(LedgerPort& transaction, const std::string& target, std::int64_t version) {
  const std::string key = to_lower(target);
  // A table may have been exported from another target, or by an export that was removed.
  return transaction.integer("SELECT 1 FROM _elek_exports WHERE target = ? AND version >= ? LIMIT 1",
                             {key, version}) == 0 &&
         transaction.integer("SELECT 1 FROM _elek_changed_slices WHERE version = ? LIMIT 1", {version}) == 0;
}

SliceSet slices_after(LedgerPort& transaction, const std::string& target, std::int64_t version) {
  const std::string key = to_lower(target);
  if (transaction.integer("SELECT count(*) FROM _elek_changed_slices WHERE target = ? AND version = ?",
                          {key, version}) == 0)
    return SliceSet::everything();
  SliceSet slices;
  transaction.query(
      "SELECT partition_start, batch_id FROM _elek_changed_slices WHERE target = ? AND version > ?",
      {key, version}, [&](SqlRow row) {
        if (row[1].is_null()) slices = SliceSet::everything();
        slices.add({row[0].integer(), row[1].integer()});
      });
  return slices;
}

}  // namespace elek::ledger
