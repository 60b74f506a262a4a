#include "ledger/files.h"

#include "ledger/batches.h"

namespace elek::ledger {
namespace {

constexpr std::string_view select_positions =
    "SELECT f.name, f.id, f.stamp, f.settled_id, settled.digest, f.stopped_id, stopped.digest, "
    "stopped.halted_at FROM "
    "_elek_files f "
    "LEFT JOIN _elek_batches settled ON settled.id = f.settled_id "
    "LEFT JOIN _elek_batches stopped ON stopped.id = f.stopped_id WHERE f.table_id = ?";

FilePosition to_position(SqlRow row) {
  return {row[1].integer(), row[2].text(), row[3].integer(), row[4].text(),
          row[5].integer(), row[6].text(), !row[7].is_null()};
}

}  // namespace

std::unordered_map<std::string, FilePosition> file_positions(Transaction& transaction,
                                                             std::int64_t table_id) {
  std::unordered_map<std::string, FilePosition> positions;
  transaction.query(select_positions, {table_id},
                    [&](SqlRow row) { positions.emplace(row[0].text(), to_position(row)); });
  return positions;
}

FilePosition file_position(Transaction& transaction, std::int64_t table_id, const std::string& name) {
  FilePosition position;
  transaction.query(std::string(select_positions) + " AND f.name = ?", {table_id, name},
                    [&](SqlRow row) { position = to_position(row); });
  return position;
}

void confirm_unchanged(Transaction& transaction, const FilePosition& position, const std::string& stamp) {
  if (position.stopped_id != 0) supersede_stopped(transaction, position.stopped_id);
  transaction.execute("UPDATE _elek_files SET stamp = ?, stopped_id = NULL WHERE id = ?",
                      {stamp, position.id});
}

}  // namespace elek::ledger
