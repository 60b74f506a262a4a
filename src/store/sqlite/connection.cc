#include "store/sqlite/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/unicode.h"
#include "store/store.h"

namespace elek::sqlite {

Connection::Connection(std::string path, bool may_create, Micros lock_timeout)
    : path_(std::move(path)), lock_timeout_(lock_timeout) {
  // Counting memory takes a lock for each allocation. This has no effect if a host program came first.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  // Keeps names such as ":memory:" and "file:x" from meaning anything but a file.
  const std::string name = path_.empty() || path_.starts_with('/') ? path_ : "./" + path_;
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(
      name.c_str(), &opened,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (may_create ? SQLITE_OPEN_CREATE : 0), nullptr);
  handle_.reset(opened);
  check(code);
  // Otherwise a misspelt "column" is taken for a string, and a check passes.
  sqlite3_db_config(handle(), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_db_config(handle(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_busy_handler(
      handle(),
      [](void* self, int tries) { return static_cast<Connection*>(self)->wait_for_lock(tries) ? 1 : 0; },
      this);
  sqlite3_progress_handler(
      handle(), 10'000,
      [](void* self) {
        const Micros deadline = static_cast<Connection*>(self)->deadline_;
        return interrupt_requested() || (deadline != 0 && now() > deadline) ? 1 : 0;
      },
      this);
}

bool Connection::wait_for_lock(int tries) {
  if (tries == 0) waiting_since_ = now();
  if (interrupt_requested() || now() - waiting_since_ >= lock_timeout_) return false;
  std::this_thread::sleep_for(std::chrono::milliseconds(std::min(tries + 1, 20)));
  return true;
}

void Connection::execute(const std::string& sql) {
  check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Connection::use_write_ahead_log() {
  // When two processes make the change at once, one is refused without a call to the busy handler.
  const Micros deadline = now() + lock_timeout_;
  int code = SQLITE_OK;
  while ((code = sqlite3_exec(handle(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr)) ==
             SQLITE_BUSY &&
         now() < deadline && wait_for_lock(0)) {
  }
  check(code);
}

bool Connection::may_work_behind() const {
  if (!behind.is_idle()) return true;
  for (sqlite3_stmt* next = nullptr; (next = sqlite3_next_stmt(handle(), next)) != nullptr;)
    if (sqlite3_stmt_busy(next) != 0) return false;
  return true;
}

void Connection::fail(int code) {
  failed_ = true;
  stop_if_interrupted();
  const Place store{path_.empty() ? "the temporary store" : path_};
  std::string message = printable(sqlite3_errmsg(handle()));
  if (const int system = sqlite3_system_errno(handle());
      system != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
    message += fmt::format(" ({})", std::generic_category().message(system));
  if (message.starts_with(value_fault)) throw Error(ErrorKind::input, message.substr(value_fault.size()));
  if (message == "integer overflow") throw Error(ErrorKind::input, too_large);
  switch (code) {
    case SQLITE_NOTADB:
      throw Error(ErrorKind::usage, message, store, "name a SQLite file, or a new one, as the store");
    case SQLITE_CONSTRAINT: throw store_error(Fault::constraint, message, store);
    case SQLITE_ERROR:
    case SQLITE_MISMATCH: throw Error(ErrorKind::usage, message, store, changed_by_others);
    case SQLITE_BUSY:
      throw Error(ErrorKind::unavailable, "another process is writing to the store", store,
                  "run again, or raise lock_timeout", Fault::busy);
    case SQLITE_FULL: throw Error(ErrorKind::unavailable, message, store, "free some space and run again");
    case SQLITE_CORRUPT: throw Error(ErrorKind::unavailable, message, store, "restore it from a backup");
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
      throw Error(ErrorKind::unavailable, message, store,
                  "check that its folder exists and can be written to");
    default: throw Error(ErrorKind::unavailable, message, store, "run again");
  }
}

Statement::Statement(Connection& connection, std::string_view sql) : connection_(&connection) {
  sqlite3_stmt* prepared = nullptr;
  connection.check(
      sqlite3_prepare_v2(connection.handle(), sql.begin(), static_cast<int>(sql.size()), &prepared, nullptr));
  handle_.reset(prepared);
}

void Statement::bind(int index, const SqlValue& value) {
  const std::string_view bytes =
      value.bytes().empty() ? "" : value.bytes();  // a null pointer would bind NULL
  const auto& variant = value.variant();
  if (value.is_null()) {
    connection_->check(sqlite3_bind_null(handle(), index));
  } else if (const auto* integer = std::get_if<std::int64_t>(&variant)) {
    connection_->check(sqlite3_bind_int64(handle(), index, *integer));
  } else if (const auto* real = std::get_if<double>(&variant)) {
    connection_->check(sqlite3_bind_double(handle(), index, *real));
  } else if (std::holds_alternative<Blob>(variant)) {
    connection_->check(sqlite3_bind_blob64(handle(), index, bytes.begin(), bytes.size(), SQLITE_STATIC));
  } else {
    connection_->check(
        sqlite3_bind_text64(handle(), index, bytes.begin(), bytes.size(), SQLITE_STATIC, SQLITE_UTF8));
  }
}

bool Statement::step() {
  const int code = sqlite3_step(handle());
  if (code == SQLITE_ROW) return true;
  reset();
  if (code != SQLITE_DONE) connection_->fail(code);
  return false;
}

SqlValue view_of(sqlite3_value* value) {
  const auto bytes = [&] {
    const auto* start = static_cast<const char*>(sqlite3_value_blob(value));
    return std::string_view(start, static_cast<std::size_t>(sqlite3_value_bytes(value)));
  };
  switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER: return sqlite3_value_int64(value);
    case SQLITE_FLOAT: return sqlite3_value_double(value);
    case SQLITE_TEXT: return bytes();
    case SQLITE_BLOB: return Blob{bytes()};
    default: return {};
  }
}

}  // namespace elek::sqlite
