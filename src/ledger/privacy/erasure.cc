#include "ledger/privacy/erasure.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "ledger/tombstone_log.h"

namespace elek::ledger {
namespace {

using Rewrite = std::function<std::string(std::string)>;

struct TextColumn {
  std::string_view table;
  std::string_view column;
  bool is_json = false;
};

constexpr auto text_columns = std::to_array<TextColumn>({
    {"_elek_alerts", "body", true},
    {"_elek_batches", "message"},
    {"_elek_builds", "obstacle"},
    {"_elek_checks", "group_name"},
    {"_elek_checks", "message"},
    {"_elek_decisions", "why"},
    {"_elek_forgotten", "why"},
    {"_elek_incidents", "fix"},
    {"_elek_incidents", "root_cause"},
    {"_elek_incidents", "title"},
    {"_elek_notes", "text"},
    {"_elek_quarantine", "reasons", true},
    {"_elek_reasons", "message"},
    {"_elek_samples", "reasons", true},
    {"_elek_verdicts", "group_name"},
    {"_elek_verdicts", "message"},
    {"_elek_waivers", "why"},
});

// A list of reasons, or an alert.
std::string rewrite_json(const std::string& text, const Rewrite& rewrite) {
  auto json = nlohmann::ordered_json::parse(text, nullptr, false);
  bool has_changed = false;
  const auto rewrite_object = [&](nlohmann::ordered_json& object) {
    for (const char* key : {"message", "title", "text"}) {
      if (!object.contains(key)) continue;
      const std::string before = object[key];
      object[key] = rewrite(before);
      has_changed = has_changed || object[key] != before;
    }
  };
  if (json.is_array()) std::ranges::for_each(json, rewrite_object);
  if (json.is_object()) rewrite_object(json);
  return has_changed ? json.dump() : text;
}

void rewrite_column(LedgerPort& transaction, const TextColumn& place, const Rewrite& rewrite) {
  const auto& [table, column, is_json] = place;
  std::map<std::string, std::string> changed;
  transaction.query(fmt::format("SELECT {0} FROM {1} WHERE {0} IS NOT NULL", column, table), {},
                    [&](SqlRow row) {
                      const std::string before = row[0].text();
                      std::string after = is_json ? rewrite_json(before, rewrite) : rewrite(before);
                      if (after != before) changed[before] = std::move(after);
                    });
  for (const auto& [before, after] : changed)
    transaction.execute(fmt::format("UPDATE {0} SET {1} = ? WHERE {1} = ?", table, column), {after, before});
}

}  // namespace

std::vector<std::int64_t> tables_named(LedgerPort& transaction, const std::string& target) {
  std::vector<std::int64_t> ids;
  transaction.query("SELECT id FROM _elek_tables WHERE target = ?", {to_lower(target)},
                    [&](SqlRow row) { ids.push_back(row[0].integer()); });
  return ids;
}

void erase_entry(LedgerPort& transaction, std::int64_t id, std::string_view reasons) {
  std::vector<Reason> kept = reasons_from_json(reasons);
  for (Reason& reason : kept) reason.message = "(forgotten)";
  transaction.execute(
      "UPDATE _elek_quarantine SET raw = NULL, fixed = NULL, reasons = ?, closed_at = coalesce(closed_at, "
      "?), "
      "state = CASE WHEN state = 'replayed' THEN state ELSE 'forgotten' END, "
      "fate = CASE WHEN fate = 'unverified' THEN 'stale' ELSE fate END WHERE id = ?",
      {to_json(kept), timestamp_text(now()), id});
}

void erase_examples(LedgerPort& transaction, std::int64_t table_id) {
  transaction.execute(
      "DELETE FROM _elek_samples WHERE batch_id IN (SELECT id FROM _elek_batches WHERE table_id = ?)",
      {table_id});
  transaction.execute(
      "UPDATE _elek_reasons SET message = '(no example is kept)' WHERE batch_id = ? OR batch_id IN "
      "(SELECT id FROM _elek_batches WHERE table_id = ? AND cause IS NOT NULL AND state <> 'committed')",
      {-table_id, table_id});
}

void erase_header(LedgerPort& transaction, std::int64_t batch_id) {
  transaction.execute("UPDATE _elek_batches SET header = NULL WHERE id = ?", {batch_id});
}

void erase_keys(LedgerPort& transaction, std::int64_t table_id, const std::set<std::string>& keys) {
  for (const std::string& key : keys) {
    transaction.execute("DELETE FROM _elek_claims WHERE table_id = ? AND row_key = ?", {table_id, Blob{key}});
    for (const char* table : {"_elek_graves", "_elek_key_positions"})
      transaction.execute(fmt::format("DELETE FROM {} WHERE table_id = ? AND key_hash = ?", table),
                          {table_id, TombstoneLog::key_hash(key)});
  }
}

void erase_senders(LedgerPort& transaction, std::int64_t table_id,
                   const std::function<bool(std::string_view)>& is_erased) {
  std::vector<std::string> senders;
  transaction.query("SELECT sender FROM _elek_senders WHERE table_id = ?", {table_id}, [&](SqlRow row) {
    if (is_erased(row[0].bytes())) senders.push_back(row[0].text());
  });
  for (const std::string& sender : senders)
    for (const char* table : {"_elek_senders", "_elek_missing"})
      transaction.execute(fmt::format("DELETE FROM {} WHERE table_id = ? AND sender = ?", table),
                          {table_id, sender});
}

void rewrite_texts(LedgerPort& transaction, const Rewrite& rewrite) {
  for (const TextColumn& column : text_columns) rewrite_column(transaction, column, rewrite);
}

}  // namespace elek::ledger
