#pragma once

#include <sqlite3.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/background.h"
#include "base/time/calendar.h"
#include "store/sql.h"

namespace elek::sqlite {

// Starts the message of a function that has no result for a value.
constexpr std::string_view value_fault = "elek: ";

SqlValue view_of(sqlite3_value* value);

// An open database. Every failure becomes an Error that names the store.
class Connection {
 public:
  // An empty path opens a temporary database.
  Connection(std::string path, bool may_create, Micros lock_timeout);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }
  void execute(const std::string& sql);
  // Readers then never wait for a load, nor a load for them.
  void use_write_ahead_log();

  void check(int code) {
    if (code != SQLITE_OK) [[unlikely]]
      fail(code);
  }
  [[noreturn]] void fail(int code);
  // After some failures SQLite has rolled back by itself, and later statements would commit alone.
  [[nodiscard]] bool failed() const { return failed_; }
  void forget_failure() { failed_ = false; }

  // Statements are stopped at this moment, or on an interrupt. 0 is never.
  void set_deadline(Micros deadline) { deadline_ = deadline; }

  // Whether a job may go to `behind`: no statement has rows left that its caller would go on to read.
  [[nodiscard]] bool may_work_behind() const;

  // Nothing else may touch the connection until these have finished.
  BackgroundJobs behind;

 private:
  bool wait_for_lock(int tries);

  std::string path_;
  Micros lock_timeout_;
  Micros waiting_since_ = 0;
  Micros deadline_ = 0;
  bool failed_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
};

class Statement {
 public:
  Statement(Connection& connection, std::string_view sql);
  // Takes over a statement that was prepared elsewhere.
  Statement(Connection& connection, sqlite3_stmt* prepared)
      : connection_(&connection), handle_(prepared, sqlite3_finalize) {}

  [[nodiscard]] sqlite3_stmt* handle() const { return handle_.get(); }
  // Parameters count from 1. Text must stay in place until the statement is reset.
  void bind(int index, const SqlValue& value);
  // False when there are no more rows, and the statement is then reset.
  bool step();
  void reset() { sqlite3_reset(handle_.get()); }
  [[nodiscard]] SqlValue cell(int column) const { return view_of(sqlite3_column_value(handle(), column)); }

 private:
  Connection* connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_{nullptr, sqlite3_finalize};
};

}  // namespace elek::sqlite
