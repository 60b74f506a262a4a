#include "ledger/privacy/forgotten.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "ledger/runs.h"

namespace elek::ledger {
ForgottenValues read_forgotten(LedgerPort& transaction, const std::string& target, const Input& input) {
  ForgottenValues values;
  transaction.query(
      "SELECT salt, column_names, digest, plain_size, is_distinctive FROM _elek_forgotten WHERE target = ?",
      {to_lower(target)}, [&](SqlRow row) {
        if (values.empty()) values = {input, row[0].text()};
        values.add({nlohmann::json::parse(row[1].bytes()), row[2].text(),
                    static_cast<std::size_t>(row[3].integer()), row[4].integer() != 0});
      });
  return values;
}

void add_forgotten(LedgerPort& transaction, const std::string& target, const std::string& salt,
                   const ForgottenValues::Digest& digest, std::int64_t rows, const std::string& why) {
  transaction.execute(
      "INSERT INTO _elek_forgotten (target, column_names, salt, digest, plain_size, is_distinctive, "
      "row_count, who, why, forgotten_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {to_lower(target), nlohmann::json(digest.columns).dump(), salt, digest.hex, digest.plain_size,
       digest.is_distinctive, rows, current_user(), why, timestamp_text(now())});
  transaction.execute(
      "UPDATE _elek_tables SET erasures = coalesce(erasures, 0) + 1 WHERE target = ? AND retired = 0",
      {to_lower(target)});
}

void count_forgotten_rows(LedgerPort& transaction, std::int64_t table_id, std::int64_t rows) {
  transaction.execute("UPDATE _elek_tables SET forgotten_rows = coalesce(forgotten_rows, 0) + ? WHERE id = ?",
                      {rows, table_id});
}

void rename_forgotten(LedgerPort& transaction, const std::string& target,
                      const std::function<std::string(const std::string&)>& new_name) {
  std::map<std::int64_t, std::vector<std::string>> all;
  transaction.query("SELECT id, column_names FROM _elek_forgotten WHERE target = ?", {to_lower(target)},
                    [&](SqlRow row) { nlohmann::json::parse(row[1].bytes()).get_to(all[row[0].integer()]); });
  for (auto& [id, names] : all) {
    std::ranges::transform(names, names.begin(), new_name);
    transaction.execute("UPDATE _elek_forgotten SET column_names = ? WHERE id = ?",
                        {nlohmann::json(names).dump(), id});
  }
}

bool has_forgotten(LedgerPort& transaction) {
  return transaction.integer("SELECT count(*) FROM _elek_forgotten") != 0;
}

std::map<std::string, std::int64_t> former_targets(LedgerPort& transaction, const Subject& table) {
  std::map<std::string, std::int64_t> targets;
  transaction.query(
      "SELECT t.target, count(f.id) FROM _elek_tables t LEFT JOIN _elek_forgotten f ON f.target = t.target "
      "WHERE t.name = ? AND t.target <> ? GROUP BY t.target",
      {table.name, to_lower(table.target)}, [&](SqlRow row) { targets[row[0].text()] = row[1].integer(); });
  return targets;
}

std::map<std::string, std::int64_t> pending_erasures(LedgerPort& transaction) {
  std::map<std::string, std::int64_t> pending;

  transaction.query("SELECT target, max(id) FROM _elek_forgotten WHERE finished_at IS NULL GROUP BY target",
                    {}, [&](SqlRow row) { pending[row[0].text()] = row[1].integer(); });
  return pending;
}

void finish_erasures(LedgerPort& transaction, const std::map<std::string, std::int64_t>& pending) {
  for (const auto& [target, last_id] : pending)
    transaction.execute(
        "UPDATE _elek_forgotten SET finished_at = ? WHERE finished_at IS NULL AND target = ? AND id <= ?",
        {timestamp_text(now()), target, last_id});
}

}  // namespace elek::ledger
