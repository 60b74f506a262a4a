#include "ledger/privacy/forgotten.h"

#include <nlohmann/json.hpp>

#include <ranges>
#include "base/text.h"
#include "ledger/privacy/kin.h"
#include "ledger/privacy/protections.h"
#include "ledger/runs.h"
#include "ledger/tables/tables.h"

namespace elek {

NLOHMANN_JSON_SERIALIZE_ENUM(Digests::Form, {{Digests::Form::alike, "alike"},
                                             {Digests::Form::exact, "exact"},
                                             {Digests::Form::keys, "keys"},
                                             {Digests::Form::learnt, "learnt"},
                                             {Digests::Form::typed, "typed"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Digests, columns, form, hashed, secret, cleaning, sizes, are_addresses,
                                   hex)

}  // namespace elek

namespace elek::ledger {
namespace {

using Json = nlohmann::json;

// By id. Format 3 had a row for each value, with one digest of it as the table stores it.
std::map<std::int64_t, Erasure> read_erasures(LedgerPort& transaction, const std::string& target) {
  std::map<std::int64_t, Erasure> erasures;
  std::vector<Digests*> typed;
  transaction.query(
      "SELECT id, salt, digests, blanked, column_names, digest, plain_size FROM _elek_forgotten WHERE target "
      "= ?",
      {to_lower(target)}, [&](SqlRow row) {
        Erasure& erasure = erasures[row[0].integer()] = {.salt = row[1].text(), .id = row[0].integer()};
        if (!row[3].is_null()) Json::parse(row[3].bytes()).get_to(erasure.blanked);
        if (!row[2].is_null()) return void(Json::parse(row[2].bytes()).get_to(erasure.digests));
        erasure.digests = {
            {.columns = Json::parse(row[4].bytes()), .form = Digests::Form::typed, .hex = {row[5].text()}}};
        if (row[6].integer() != 0)
          erasure.digests[0].sizes.emplace(1, static_cast<std::size_t>(row[6].integer()));
        typed.push_back(erasure.digests.data());
      });
  if (typed.empty()) return erasures;
  const StoredProtection protection =
      read_protection(transaction, find_table(transaction, target).value_or(0));
  for (Digests* digests : typed) {
    std::ranges::copy_if(digests->columns, std::back_inserter(digests->hashed),
                         [&](const std::string& name) { return protection.hashed.contains(name); });
    digests->secret = protection.fingerprint;
  }
  return erasures;
}

void rename_columns(Erasure& erasure, const std::function<std::string(const std::string&)>& new_name) {
  const auto rename = [&](std::vector<std::string>& names) {
    std::ranges::transform(names, names.begin(), new_name);
  };
  rename(erasure.blanked);
  for (Digests& digests : erasure.digests) {
    rename(digests.columns);
    rename(digests.hashed);
  }
}

std::string json_unless_empty(const std::vector<std::string>& names) {
  return names.empty() ? "" : Json(names).dump();
}

void add_erasures_of_kin(LedgerPort& transaction, const Kin& kin, const Input& input,
                         BindingErasures& binding) {
  auto erasures = read_erasures(transaction, kin.target);
  if (erasures.empty()) return;
  const auto heirs = heirs_of_columns(transaction, kin.target, input);
  for (Erasure& erasure : std::views::values(erasures)) {
    rename_columns(erasure, [&](const std::string& name) {
      return heirs.contains(name) ? to_lower(input.sent.fields[heirs.at(name)].column.name) : name;
    });
    std::erase_if(erasure.digests, [&](const Digests& digests) {
      return (!kin.has_same_origin && !digests.are_addresses) ||
             (!digests.hashed.empty() && digests.secret != input.protection.fingerprint()) ||
             !std::ranges::all_of(digests.columns,
                                  [&](const std::string& name) { return input.sent.find(name).has_value(); });
    });
    const auto is_of_keys = [](const Digests& digests) { return Digests::is_of_keys(digests.form); };
    if (std::ranges::all_of(erasure.digests, is_of_keys) && (kin.has_same_origin || kin.is_superseded))
      binding.out_of_reach.insert(kin.target);
    // No row can be kept without its key.
    if (std::ranges::any_of(input.sent.key, [&](std::size_t column) {
          return std::ranges::contains(erasure.blanked, to_lower(input.sent.fields[column].column.name));
        }))
      erasure.blanked.clear();
    binding.values.add(erasure);
  }
}

}  // namespace

BindingErasures read_forgotten(LedgerPort& transaction, const std::string& target, const Input& input) {
  BindingErasures binding{ForgottenValues(input)};
  if (!has_forgotten(transaction)) return binding;
  for (const Erasure& erasure : std::views::values(read_erasures(transaction, target)))
    binding.values.add(erasure);
  const bool has_its_own = !binding.values.empty();
  for (const Kin& kin : kin_of(transaction, target)) add_erasures_of_kin(transaction, kin, input, binding);
  // Someone has begun to forget them again.
  if (has_its_own) binding.out_of_reach.clear();
  return binding;
}

std::vector<Digests> keys_blanked_with(LedgerPort& transaction, const std::string& target,
                                       const Digests& values) {
  std::vector<Digests> keys;
  for (const Erasure& erasure : std::views::values(read_erasures(transaction, target))) {
    const Digests& first = erasure.digests.front();
    if (!erasure.blanked.empty() && first.columns == values.columns &&
        std::ranges::find_first_of(first.hex, values.hex) != first.hex.end())
      std::ranges::copy_if(erasure.digests, std::back_inserter(keys), Digests::is_of_keys, &Digests::form);
  }
  return keys;
}

void add_forgotten(LedgerPort& transaction, const std::string& target, const Erasure& erasure,
                   std::int64_t rows, const std::string& why) {
  transaction.execute(
      "INSERT INTO _elek_forgotten (target, column_names, salt, digests, blanked, digest, plain_size, "
      "is_distinctive, row_count, who, why, forgotten_at) VALUES (?, ?, ?, ?, ?, '', 0, 0, ?, ?, ?, ?)",
      {to_lower(target), Json(erasure.digests.at(0).columns).dump(), erasure.salt,
       Json(erasure.digests).dump(), SqlValue::unless_empty(json_unless_empty(erasure.blanked)), rows,
       current_user(), why, timestamp_text(now())});
  transaction.execute(
      "UPDATE _elek_tables SET erasures = coalesce(erasures, 0) + 1 WHERE target = ? AND retired = 0",
      {to_lower(target)});
}

std::int64_t add_learnt_keys(LedgerPort& transaction, std::int64_t table_id,
                             const std::multimap<std::int64_t, Digests>& keys) {
  for (const auto of_one :
       std::views::chunk_by(keys, [](const auto& a, const auto& b) { return a.first == b.first; })) {
    const auto& [id, first] = of_one.front();
    std::vector<Digests> all =
        Json::parse(transaction.text("SELECT digests FROM _elek_forgotten WHERE id = ?", {id}));
    if (all.back().form != first.form || all.back().columns != first.columns ||
        all.back().cleaning != first.cleaning)
      all.push_back(first);
    std::set<std::string> hex(all.back().hex.begin(), all.back().hex.end());
    for (const Digests& key : std::views::values(of_one)) hex.insert(key.hex.front());
    all.back().hex.assign(hex.begin(), hex.end());
    transaction.execute("UPDATE _elek_forgotten SET digests = ? WHERE id = ?", {Json(all).dump(), id});
  }
  transaction.execute("UPDATE _elek_tables SET erasures = coalesce(erasures, 0) + 1 WHERE id = ?",
                      {table_id});
  return transaction.integer("SELECT erasures FROM _elek_tables WHERE id = ?", {table_id});
}

void count_forgotten_rows(LedgerPort& transaction, std::int64_t table_id, std::int64_t rows) {
  transaction.execute("UPDATE _elek_tables SET forgotten_rows = coalesce(forgotten_rows, 0) + ? WHERE id = ?",
                      {rows, table_id});
}

void rename_forgotten(LedgerPort& transaction, const std::string& target,
                      const std::function<std::string(const std::string&)>& new_name) {
  for (auto& [id, erasure] : read_erasures(transaction, target)) {
    rename_columns(erasure, new_name);
    transaction.execute("UPDATE _elek_forgotten SET column_names = ?, digests = ?, blanked = ? WHERE id = ?",
                        {Json(erasure.digests[0].columns).dump(), Json(erasure.digests).dump(),
                         SqlValue::unless_empty(json_unless_empty(erasure.blanked)), id});
  }
}

std::int64_t count_erasures(LedgerPort& transaction) {
  return transaction.integer("SELECT count(*) FROM _elek_forgotten");
}

bool has_forgotten(LedgerPort& transaction) {
  return transaction.integer("SELECT count(*) FROM _elek_forgotten") != 0;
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
