#include "ledger/runs.h"

#include <algorithm>

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>
#include "base/unicode.h"
#include "base/version.h"

namespace elek::ledger {

std::int64_t start_run(LedgerPort& transaction, std::string_view command) {
  return transaction.integer(
      "INSERT INTO _elek_runs (command, elek_version, started_at) VALUES (?, ?, ?) RETURNING id",
      {command, version(), timestamp_text(now())});
}

void finish_run(LedgerPort& transaction, std::int64_t run_id, const Report& report) {
  transaction.execute(
      "UPDATE _elek_runs SET finished_at = ?, outcome = ? WHERE id = ?",
      {timestamp_text(now()),
       report.needs_a_person() || report.gravest_error() != nullptr ? "stopped" : "done", run_id});
}

std::string finished_at(LedgerPort& transaction, std::int64_t run_id) {
  return transaction.text("SELECT finished_at FROM _elek_runs WHERE id = ?", {run_id});
}

std::string latest_run_start(LedgerPort& transaction) {
  return transaction.text("SELECT started_at FROM _elek_runs ORDER BY id DESC LIMIT 1");
}

std::string current_user() {
  if (const char* named = std::getenv("ELEK_USER"); named != nullptr && *named != '\0')
    return printable(named);
  const passwd* account = getpwuid(getuid());
  return account != nullptr ? printable(account->pw_name) : fmt::format("user {}", getuid());
}

}  // namespace elek::ledger
