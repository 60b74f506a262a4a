#include "ledger/privacy/erasure.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/schema.h"

namespace elek::ledger {
namespace {

using Rewrite = std::function<std::string(std::string)>;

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

std::int64_t rewrite_column(LedgerPort& transaction, std::string_view table, std::string_view column,
                            const Rewrite& rewrite) {
  std::map<std::string, std::string> changed;
  transaction.query(fmt::format("SELECT {0} FROM {1} WHERE {0} IS NOT NULL", column, table), {},
                    [&](SqlRow row) {
                      const std::string before = row[0].text();
                      std::string after = rewrite(before);
                      if (after != before) changed[before] = std::move(after);
                    });
  for (const auto& [before, after] : changed)
    transaction.execute(fmt::format("UPDATE {0} SET {1} = ? WHERE {1} = ?", table, column), {after, before});
  return std::ssize(changed);
}

}  // namespace

std::vector<std::string> loaded_targets(LedgerPort& transaction) {
  std::vector<std::string> targets;
  transaction.query("SELECT target FROM _elek_tables WHERE retired = 0 ORDER BY id", {},
                    [&](SqlRow row) { targets.push_back(row[0].text()); });
  return targets;
}

std::vector<std::int64_t> tables_named(LedgerPort& transaction, const std::string& target) {
  std::vector<std::int64_t> ids;
  transaction.query("SELECT id FROM _elek_tables WHERE target = ?", {to_lower(target)},
                    [&](SqlRow row) { ids.push_back(row[0].integer()); });
  return ids;
}

void erase_entry(LedgerPort& transaction, std::int64_t batch_id, std::int64_t id, std::string_view reasons) {
  std::vector<Reason> kept = reasons_from_json(reasons);
  for (Reason& reason : kept) reason.message = "(forgotten)";
  update_entries(transaction, batch_id, fmt::format("id = {}", id),
                 fmt::format("{}, reasons = {}, closed_at = coalesce(closed_at, {}), state = CASE WHEN state "
                             "= 'replayed' THEN state ELSE 'forgotten' END, "
                             "fate = CASE WHEN fate = 'unverified' THEN 'stale' ELSE fate END",
                             declared("_elek_quarantine").clearing_of_records(), quote_text(to_json(kept)),
                             quote_text(timestamp_text(now()))));
}

void blank_entry(LedgerPort& transaction, const Entry& entry) {
  const auto blob = [](std::string_view bytes) { return bytes.empty() ? SqlValue() : SqlValue(Blob{bytes}); };
  transaction.execute("UPDATE _elek_quarantine SET raw = ?, fixed = ?, reasons = ? WHERE id = ?",
                      {blob(entry.raw), blob(entry.fixed), entry.reasons, entry.id});
  transaction.execute(fmt::format("UPDATE _elek_envelopes SET {} WHERE batch_id = ? AND line = ?",
                                  declared("_elek_envelopes").clearing_of_records()),
                      {entry.batch_id, entry.line});
}

std::vector<std::string> names_of_files(LedgerPort& transaction, std::int64_t table_id) {
  std::vector<std::string> names;
  transaction.query("SELECT DISTINCT name FROM _elek_batches WHERE table_id = ? AND kind = 'file'",
                    {table_id}, [&](SqlRow row) { names.push_back(row[0].text()); });
  return names;
}

std::vector<std::string> states_of_sources(LedgerPort& transaction, std::int64_t table_id) {
  std::vector<std::string> states;
  transaction.query("SELECT state FROM _elek_sources WHERE table_id = ?", {table_id},
                    [&](SqlRow row) { states.emplace_back(row[0].bytes()); });
  return states;
}

void erase_examples(LedgerPort& transaction, std::int64_t table_id) {
  const auto blanked = [](const std::string& reasons) {
    return rewrite_json(reasons, [](const std::string&) { return "(no example is kept)"; });
  };
  for (const std::int64_t id : transaction.integers(
           "SELECT id FROM _elek_batches WHERE table_id = ? AND cause IS NOT NULL", {table_id})) {
    const std::string reasons = transaction.text("SELECT reasons FROM _elek_batches WHERE id = ?", {id});
    update_batch(transaction, id, {{"samples", {}}, {"reasons", SqlValue::unless_empty(blanked(reasons))}});
  }
  if (const std::string pruned =
          transaction.text("SELECT pruned_reasons FROM _elek_tables WHERE id = ?", {table_id});
      !pruned.empty())
    transaction.execute("UPDATE _elek_tables SET pruned_reasons = ? WHERE id = ?",
                        {blanked(pruned), table_id});
}

void erase_senders(LedgerPort& transaction, std::int64_t table_id,
                   const std::function<bool(std::string_view)>& is_erased) {
  std::vector<std::string> senders;
  transaction.query("SELECT sender FROM _elek_senders WHERE table_id = ?", {table_id}, [&](SqlRow row) {
    if (is_erased(row[0].bytes())) senders.push_back(row[0].text());
  });
  for (const std::string& sender : senders)
    for (const LedgerTable& table : declared_tables())
      if (std::ranges::contains(table.records, std::string_view("sender")))
        transaction.execute(fmt::format("DELETE FROM {} WHERE table_id = ? AND sender = ?", table.name),
                            {table_id, sender});
}

void erase_all_records(LedgerPort& transaction, const std::string& target) {
  const std::string tables = "SELECT id FROM _elek_tables WHERE target = " + quote_text(to_lower(target));
  const std::string batches = fmt::format("SELECT id FROM _elek_batches WHERE table_id IN ({})", tables);
  delete_owned(transaction, Owner::key, tables);
  for (const LedgerTable& table : declared_tables())
    if (table.owner == Owner::batch && !table.records.empty())
      transaction.execute(fmt::format("UPDATE {} SET {} WHERE batch_id IN ({})", table.name,
                                      table.clearing_of_records(), batches));
  transaction.execute("UPDATE _elek_subjects SET witness_key = NULL WHERE target = ?", {to_lower(target)});
  for (const std::int64_t id : tables_named(transaction, target)) {
    erase_examples(transaction, id);
    erase_senders(transaction, id, [](std::string_view) { return true; });
  }
}

std::int64_t rewrite_texts(LedgerPort& transaction, const Rewrite& rewrite) {
  std::int64_t count = 0;
  for (const LedgerTable& table : declared_tables()) {
    for (const std::string_view column : table.prose)
      count += rewrite_column(transaction, table.name, column, rewrite);
    for (const std::string_view column : table.json)
      count += rewrite_column(transaction, table.name, column,
                              [&](const std::string& text) { return rewrite_json(text, rewrite); });
  }
  return count;
}

}  // namespace elek::ledger
