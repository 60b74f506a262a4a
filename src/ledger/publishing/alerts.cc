#include "ledger/publishing/alerts.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

namespace elek::ledger {
namespace {

std::string host_prefix() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return std::string(name.data()) + ' ';
}

std::string this_process() { return host_prefix() + std::to_string(getpid()); }

// Only of this machine's processes can that be known. The others lose their lease when it runs out.
bool has_ended(std::string_view sender) {
  if (!sender.starts_with(host_prefix())) return false;
  const auto id = static_cast<pid_t>(SqlValue(sender.substr(host_prefix().size())).integer());
  return id == getpid() || (kill(id, 0) != 0 && errno == ESRCH);
}

}  // namespace

void add_alert(LedgerPort& transaction, const std::string& body) {
  transaction.execute("INSERT INTO _elek_alerts (body, raised_at) VALUES (?, ?)",
                      {body, timestamp_text(now())});
}

void add_failure(LedgerPort& transaction, const std::string& cause, const std::string& body) {
  transaction.lock_ledger();
  if (transaction.integer("SELECT 1 FROM _elek_alerts WHERE failure = ?", {cause}) == 0)
    transaction.execute("INSERT INTO _elek_alerts (body, raised_at, failure) VALUES (?, ?, ?)",
                        {body, timestamp_text(now()), cause});
}

void clear_failures(LedgerPort& transaction, const std::set<std::string>& lasting) {
  std::set<std::string> over;
  transaction.query("SELECT failure FROM _elek_alerts WHERE failure IS NOT NULL", {}, [&](SqlRow row) {
    if (!lasting.contains(row[0].text())) over.insert(row[0].text());
  });
  for (const std::string& cause : over)
    transaction.execute("UPDATE _elek_alerts SET failure = NULL WHERE failure = ?", {cause});
}

std::int64_t count_unsent_alerts(LedgerPort& transaction) {
  return transaction.integer("SELECT count(*) FROM _elek_alerts WHERE sent_at IS NULL");
}

std::vector<UnsentAlert> lease_alerts(LedgerPort& transaction, Micros until) {
  transaction.lock_ledger();
  std::vector<UnsentAlert> alerts;
  bool is_taken = false;
  transaction.query(
      "SELECT id, body, sender, leased_until FROM _elek_alerts WHERE sent_at IS NULL ORDER BY id LIMIT 100",
      {}, [&](SqlRow row) {
        alerts.push_back({row[0].integer(), row[1].text()});
        is_taken = is_taken || (row[3].integer() > now() && !has_ended(row[2].bytes()));
      });
  if (is_taken || alerts.empty()) return {};
  transaction.execute(
      "UPDATE _elek_alerts SET sender = ?, leased_until = ? WHERE sent_at IS NULL AND id <= ?",
      {this_process(), until, alerts.back().id});
  return alerts;
}

void settle_alerts(LedgerPort& transaction, std::span<const std::int64_t> sent) {
  transaction.lock_ledger();
  for (const std::int64_t id : sent)
    transaction.execute("UPDATE _elek_alerts SET sent_at = ? WHERE id = ?", {timestamp_text(now()), id});
  transaction.execute("UPDATE _elek_alerts SET sender = NULL, leased_until = NULL WHERE sender = ?",
                      {this_process()});
  transaction.execute("DELETE FROM _elek_alerts WHERE sent_at < ? AND failure IS NULL",
                      {timestamp_text(now() - (30 * day))});
}

std::optional<Alerted> read_alerted(LedgerPort& transaction, std::int64_t incident_id) {
  std::optional<Alerted> alerted;
  transaction.query(
      "SELECT alerted_causes, alerted_at FROM _elek_incidents WHERE id = ? AND alerted_causes IS NOT NULL",
      {incident_id},
      [&](SqlRow row) { alerted = Alerted{nlohmann::json::parse(row[0].bytes()), row[1].integer()}; });
  return alerted;
}

void write_alerted(LedgerPort& transaction, std::int64_t incident_id, const Alerted& alerted) {
  transaction.execute("UPDATE _elek_incidents SET alerted_causes = ?, alerted_at = ? WHERE id = ?",
                      {nlohmann::json(alerted.causes).dump(), alerted.joined_at, incident_id});
}

}  // namespace elek::ledger
