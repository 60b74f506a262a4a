#include "store/postgres/connection.h"

#include <charconv>
#include <cstdlib>

#include <fmt/format.h>
#include <poll.h>
#include "base/buffer.h"
#include "base/interrupt.h"
#include "store/cells.h"
#include "store/postgres/errors.h"

namespace elek::postgres {
namespace {

// A cell as SQLite would give it.
SqlValue cell_of(const PGresult* result, int row, int column, Arena& arena) {
  if (PQgetisnull(result, row, column) != 0) return {};
  std::string_view text(PQgetvalue(result, row, column),
                        static_cast<std::size_t>(PQgetlength(result, row, column)));
  switch (PQftype(result, column)) {
    case oid::boolean: return text == "t";
    case oid::int2:
    case oid::int4:
    case oid::int8:
    case oid::numeric: return decimal_cell(text);
    case oid::float4:
    case oid::float8: return SqlValue(text).number();
    case oid::timestamptz: return text.ends_with("+00") ? text.substr(0, text.size() - 3) : text;
    case oid::bytea: {
      const std::span bytes(arena.allocate(text.size() / 2), (text.size() / 2) - 1);
      const auto digit = [](char c) { return is_digit(c) ? c - '0' : c - 'a' + 10; };
      for (char& byte : bytes) {
        text.remove_prefix(2);
        byte = static_cast<char>((16 * digit(text[0])) + digit(text[1]));
      }
      return Blob{std::string_view(bytes)};
    }
    default: return text;
  }
}

void visit_rows(const PGresult* result, const Transaction::OnRow& on_row) {
  Arena arena;
  std::vector<SqlValue> cells(static_cast<std::size_t>(PQnfields(result)));
  for (int row = 0; row < PQntuples(result); ++row) {
    for (std::size_t column = 0; column < cells.size(); ++column)
      cells[column] = cell_of(result, row, static_cast<int>(column), arena);
    on_row(cells);
  }
}

bool is_failure(const PGresult* result) {
  return PQresultStatus(result) == PGRES_FATAL_ERROR || PQresultStatus(result) == PGRES_BAD_RESPONSE;
}

}  // namespace

Connection::Connection(StoreSettings settings)
    : settings_(std::move(settings)), name_(name_of_store(settings_.location)) {
  connect();
}

void Connection::connect() {
  // The URL overrides what stands before it. With these, a server that has vanished is missed within a
  // minute.
  const std::array keys{"connect_timeout",           "keepalives_idle",
                        "keepalives_interval",       "keepalives_count",
                        "fallback_application_name", "dbname",
                        "client_encoding",           static_cast<const char*>(nullptr)};
  const std::array values{std::getenv("PGCONNECT_TIMEOUT") != nullptr ? "" : "10",
                          "30",
                          "10",
                          "3",
                          "elek",
                          settings_.location.c_str(),
                          "UTF8"};
  handle_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  stop_if_interrupted();
  if (PQstatus(handle_.get()) != CONNECTION_OK) throw connection_error(PQerrorMessage(handle_.get()), name_);
  PQsetNoticeProcessor(handle(), [](void*, const char*) {}, nullptr);
  set_up();
}

void Connection::set_up() {
  const std::string_view encoding = PQparameterStatus(handle(), "server_encoding");
  if (encoding != "UTF8" && encoding != "SQL_ASCII")
    throw Error(ErrorKind::usage,
                fmt::format("the database's encoding is {}, which cannot hold all text", encoding), {name_},
                "create one with ENCODING 'UTF8'");
  if (PQserverVersion(handle()) < 15'0000)
    throw Error(ErrorKind::usage, "elek needs PostgreSQL 15 or later", {name_},
                "upgrade the server, or choose another store");
  // A lock_timeout of 0 would mean none. A commit that is not flushed could be reported, and then lost.
  execute(fmt::format(
      "SET timezone = 'UTC'; SET datestyle = 'ISO, YMD'; SET extra_float_digits = 1; SET bytea_output = hex; "
      "SET standard_conforming_strings = on; SET jit = off; SET cursor_tuple_fraction = 1; SET lock_timeout "
      "= {}; "
      "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = "
      "'off'",
      std::clamp<Micros>(settings_.lock_timeout / 1000, 1, std::numeric_limits<std::int32_t>::max())));
  // A load, or an export that waits for its catalog, takes as long as its work does.
  execute(fmt::format("SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0{}",
                      PQserverVersion(handle()) >= 17'0000 ? "; SET transaction_timeout = 0" : ""));
  if (settings_.follows) execute(fmt::format("SET application_name = '{}'", follower_name));
  // The server would otherwise finish the query of a client that was killed. Not every platform can do this.
  execute("DO $$ BEGIN SET client_connection_check_interval = '1s'; EXCEPTION WHEN OTHERS THEN NULL; END $$");
  query(
      "SELECT current_schema(), (SELECT collname FROM pg_collation WHERE collname IN ('pg_c_utf8', 'C.utf8', "
      "'default') "
      "ORDER BY collname = 'default', collname = 'C.utf8' LIMIT 1)",
      {}, [&](SqlRow row) {
        schema_ = row[0].text();
        unicode_collation_ = encoding == "UTF8" ? quote_name(row[1].bytes()) : "";
      });
  if (schema_.empty())
    throw Error(ErrorKind::usage, "no schema of the search_path exists, or may be used", {name_},
                "create one, or grant USAGE and CREATE on it");
  ledger_schema_ = schema_ == "public" ? "_elek" : "_elek_" + schema_;
  verify_ledger_is_seen();
  execute(fmt::format("SELECT set_config('search_path', current_setting('search_path') || {}, false)",
                      quote_text(", " + quote_name(ledger_schema_))));
}

// A ledger that the search path passes over would look like a new store, in which all is well.
void Connection::verify_ledger_is_seen() {
  const auto holds = [&](const std::string& condition) {
    bool found = false;
    query("SELECT 1 FROM pg_namespace WHERE " + condition, {}, [&](SqlRow) { found = true; });
    return found;
  };
  const std::string is_ours = "nspname = " + quote_text(ledger_schema_);
  if (holds(is_ours + " AND NOT has_schema_privilege(oid, 'USAGE')"))
    throw Error(ErrorKind::usage,
                fmt::format("this user may not read the ledger in the schema {}", ledger_schema_), {name_},
                "grant USAGE on that schema, and SELECT on its tables");
  if (ledger_schema_ != "_elek" && !holds(is_ours) &&
      holds("nspname = '_elek' AND pg_get_userbyid(nspowner) = current_user AND current_schema() = "
            "current_user "
            "AND current_setting('search_path') LIKE '\"$user\"%'"))
    throw Error(ErrorKind::usage,
                "the user's own schema now comes before public, where elek has loaded so far", {name_},
                "set the user's search_path to the one that you mean");
}

PGconn* Connection::handle() {
  if (!handle_)
    throw Error(ErrorKind::unavailable, "the connection was closed after an earlier failure", {name_},
                "run again");
  return handle_.get();
}

void Connection::fail(const PGresult* result) {
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result, code);
    return std::string(text != nullptr ? text : "");
  };
  state_ = field(PG_DIAG_SQLSTATE);
  // Other details may quote a row. These only name a view and a column.
  if (const std::string detail = field(PG_DIAG_MESSAGE_DETAIL);
      !detail.empty() && (state_ == "2BP01" || state_ == "0A000"))
    throw error_for(state_, fmt::format("{}: {}", field(PG_DIAG_MESSAGE_PRIMARY), detail), name_);
  throw error_for(state_, state_.empty() ? PQerrorMessage(handle()) : field(PG_DIAG_MESSAGE_PRIMARY), name_);
}

Connection::Result Connection::next_result() {
  while (PQisBusy(handle()) != 0) {
    if (interrupt_requested() && !committing_) {
      // The server would otherwise go on, and keep its locks, until it has something to send.
      const std::unique_ptr<PGcancelConn, void (*)(PGcancelConn*)> cancel(PQcancelCreate(handle()),
                                                                          PQcancelFinish);
      PQcancelBlocking(cancel.get());
      handle_.reset();
      stop_if_interrupted();
    }
    pollfd socket{.fd = PQsocket(handle()), .events = POLLIN};
    poll(&socket, 1, 100);
    if (PQconsumeInput(handle()) == 0) break;
  }
  return Result(PQgetResult(handle()));
}

Connection::Result Connection::finish() {
  Result last;
  while (Result result = next_result()) {
    const bool copies = PQresultStatus(result.get()) == PGRES_COPY_IN;
    if (!last || !is_failure(last.get())) last = std::move(result);
    if (copies) break;
  }
  if (!last || is_failure(last.get())) fail(last.get());
  return last;
}

void Connection::make_idle() {
  if (const auto ahead = std::exchange(reading_, nullptr))
    while (Result result = next_result()) ahead->push_back(std::move(result));
  if (std::exchange(copying_, {}).empty()) return;
  if (PQputCopyData(handle(), "\xff\xff", 2) == 1) PQputCopyEnd(handle(), nullptr);
  require_all_written(SqlValue(PQcmdTuples(finish().get())).integer(), copied_);
}

void Connection::execute(const std::string& sql) {
  make_idle();
  if (PQsendQuery(handle(), sql.c_str()) == 0) fail(nullptr);
  finish();
}

std::int64_t Connection::query(const std::string& sql, std::span<const Parameter> parameters,
                               const Transaction::OnRow& on_row) {
  make_idle();
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> sizes;
  for (const auto& [type, bytes] : parameters) {
    types.push_back(type);
    values.push_back(bytes ? bytes->data() : nullptr);
    sizes.push_back(bytes ? static_cast<int>(bytes->size()) : 0);
  }
  const std::vector<int> binary(parameters.size(), 1);
  if (PQsendQueryParams(handle(), sql.c_str(), static_cast<int>(parameters.size()), types.data(),
                        values.data(), sizes.data(), binary.data(), 0) == 0)
    fail(nullptr);
  PQsetChunkedRowsMode(handle(), 64);

  const auto ahead = reading_ = std::make_shared<std::deque<Result>>();
  const auto discard_rest = [&](Connection*) {
    if (reading_ != ahead) return;
    reading_.reset();
    while (handle_ && Result(PQgetResult(handle_.get()))) {
    }
  };
  const std::unique_ptr<Connection, decltype(discard_rest)> at_exit(this, discard_rest);
  for (std::int64_t changed = 0;; ahead->pop_front()) {
    if (reading_ == ahead) ahead->push_back(next_result());
    if (ahead->empty() || !ahead->front()) return changed;
    if (is_failure(ahead->front().get())) fail(ahead->front().get());
    changed = SqlValue(PQcmdTuples(ahead->front().get())).integer();
    if (on_row) visit_rows(ahead->front().get(), on_row);
  }
}

void Connection::copy(const std::string& statement, std::string_view rows, std::size_t count) {
  const auto put = [&](std::string_view bytes) {
    if (PQputCopyData(handle(), bytes.begin(), static_cast<int>(bytes.size())) == 1) return;
    make_idle();
    fail(nullptr);
  };
  if (copying_ != statement) {
    execute(statement);
    copying_ = statement;
    copied_ = 0;
    put({"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", 19});
  }
  copied_ += count;
  // The server holds each message whole.
  for (constexpr std::size_t piece = 64 * kibibyte; !rows.empty();
       rows.remove_prefix(std::min(piece, rows.size())))
    put(rows.substr(0, piece));
  // An open COPY would look like a client that hangs.
  if (settings_.follows) make_idle();
}

void Connection::begin(const std::string& sql) {
  try {
    execute(sql);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || PQstatus(handle_.get()) == CONNECTION_OK) throw;
    connect();
    execute(sql);
  }
}

void Connection::commit() {
  make_idle();
  // COMMIT would roll back, and call that a success.
  if (PQtransactionStatus(handle()) != PQTRANS_INTRANS)
    throw Error(ErrorKind::unavailable, "the transaction has ended after an earlier failure", {name_},
                "run again");
  committing_ = true;
  try {
    execute("COMMIT");
    committing_ = false;
  } catch (const Error&) {
    committing_ = false;
    if (PQstatus(handle()) == CONNECTION_OK) throw;
    throw Error(ErrorKind::unavailable,
                "the connection was lost during a commit, which may or may not have landed", {name_},
                "run again; the ledger knows which, so nothing is loaded twice");
  }
}

void Connection::roll_back(const char* sql) noexcept {
  // PQexec ends an open COPY with a failure. If it fails itself, the server rolls back when the session ends.
  copying_.clear();
  if (handle_ && PQresultStatus(Result(PQexec(handle_.get(), sql)).get()) != PGRES_COMMAND_OK)
    handle_.reset();
}

}  // namespace elek::postgres
