#include "store/sqlite/guarded_query.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::sqlite {
namespace {

// An authorizer is the only sure guard: `query_only` can be switched off by a PRAGMA, and
// sqlite3_stmt_readonly passes COMMIT and ATTACH. It stays on while the statement runs, since
// SQLite may compile it again.
class Guard {
 public:
  Guard(Connection& connection, Micros time_limit)
      : connection_(connection),
        length_limit_(sqlite3_limit(connection.handle(), SQLITE_LIMIT_LENGTH, 4 * record_bytes_max)) {
    sqlite3_set_authorizer(connection.handle(), authorize, nullptr);
    connection.set_deadline(now() + time_limit);
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() {
    connection_.set_deadline(0);
    sqlite3_set_authorizer(connection_.handle(), nullptr, nullptr);
    sqlite3_limit(connection_.handle(), SQLITE_LIMIT_LENGTH, length_limit_);
  }

 private:
  static int authorize(void* /*unused*/, int action, const char* /*object*/, const char* /*member*/,
                       const char* /*database*/, const char* /*view*/) {
    const bool reads = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
                       action == SQLITE_RECURSIVE;
    return reads ? SQLITE_OK : SQLITE_DENY;
  }

  Connection& connection_;
  int length_limit_;
};

// What is the query's fault, as opposed to the store's.
std::unexpected<std::string> blame_query(Connection& connection, int code, Micros time_limit) {
  if (sqlite3_get_autocommit(connection.handle()) != 0 || interrupt_requested()) connection.fail(code);
  if (code == SQLITE_AUTH) return std::unexpected(std::string(only_reads));
  if (code == SQLITE_INTERRUPT) return std::unexpected(past_time_limit(time_limit));
  if (code != SQLITE_ERROR && code != SQLITE_TOOBIG && code != SQLITE_MISMATCH) connection.fail(code);
  return std::unexpected(replace_all(printable(sqlite3_errmsg(connection.handle())), value_fault, ""));
}

}  // namespace

std::expected<void, std::string> run_guarded(Connection& connection, std::string_view sql, Micros time_limit,
                                             const Transaction::OnRow& on_row) {
  const Guard guard(connection, time_limit);
  const char* rest = sql.begin();
  int code = SQLITE_OK;
  const auto prepare_next = [&] {
    sqlite3_stmt* prepared = nullptr;
    code =
        sqlite3_prepare_v2(connection.handle(), rest, static_cast<int>(sql.end() - rest), &prepared, &rest);
    return Statement(connection, prepared);
  };
  const Statement query = prepare_next();
  if (code != SQLITE_OK) return blame_query(connection, code, time_limit);
  // VACUUM asks no authorizer, but has no columns.
  std::vector<SqlValue> row(static_cast<std::size_t>(sqlite3_column_count(query.handle())));
  if (row.empty() || prepare_next().handle() != nullptr || code != SQLITE_OK)
    return std::unexpected(std::string(only_reads));
  if (!on_row) return {};
  while ((code = sqlite3_step(query.handle())) == SQLITE_ROW) {
    for (std::size_t column = 0; column < row.size(); ++column)
      row[column] = query.cell(static_cast<int>(column));
    on_row(row);
  }
  if (code != SQLITE_DONE) return blame_query(connection, code, time_limit);
  return {};
}

}  // namespace elek::sqlite
