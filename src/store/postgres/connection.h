#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include <libpq-fe.h>
#include "store/store.h"

namespace elek::postgres {

// What the server calls the session of an `elek run --follow`.
constexpr std::string_view follower_name = "elek follow";

// The numbers of built-in types, which never change.
namespace oid {
constexpr Oid boolean = 16, bytea = 17, int8 = 20, int2 = 21, int4 = 23, text = 25, float4 = 700,
              float8 = 701, date = 1082, time = 1083, timestamptz = 1184, numeric = 1700, uuid = 2950;
}  // namespace oid

// In the binary format.
struct Parameter {
  Oid type = 0;
  std::optional<std::string> bytes;
};

// A session, set up so that the server spells values as elek does. Every failure becomes an Error that
// names the store, but never its password.
class Connection {
 public:
  explicit Connection(StoreSettings settings);

  // Any number of statements, without results.
  void execute(const std::string& sql);
  // One statement. `on_row` may itself use the connection. Returns how many rows it has changed.
  std::int64_t query(const std::string& sql, std::span<const Parameter> parameters,
                     const Transaction::OnRow& on_row);
  // Adds rows to a COPY, which stays open until another statement comes. So a failure may show only then.
  void copy(const std::string& statement, std::string_view rows, std::size_t count);

  // Connects anew if the session was lost since the last transaction.
  void begin(const std::string& sql);
  void commit();
  void roll_back(const char* sql) noexcept;

  // The SQLSTATE of the last failure; empty if it was the connection's.
  [[nodiscard]] const std::string& state() const { return state_; }
  [[nodiscard]] const std::string& schema() const { return schema_; }
  [[nodiscard]] const std::string& ledger_schema() const { return ledger_schema_; }
  // A collation that knows the letter case of all Unicode. Empty if the database does not know its own
  // encoding.
  [[nodiscard]] const std::string& unicode_collation() const { return unicode_collation_; }

 private:
  struct Release {
    void operator()(PGresult* result) const { PQclear(result); }
    void operator()(PGconn* connection) const { PQfinish(connection); }
  };
  using Result = std::unique_ptr<PGresult, Release>;

  void connect();
  void set_up();
  void verify_ledger_is_seen();
  [[nodiscard]] PGconn* handle();
  // Ends an open COPY, and reads what is left of an open query into memory.
  void make_idle();
  Result next_result();
  // Reads all results, and returns the last. Throws if any is a failure.
  Result finish();
  [[noreturn]] void fail(const PGresult* result);

  StoreSettings settings_;
  std::unique_ptr<PGconn, Release> handle_;
  std::string name_;
  std::string state_;
  std::string schema_;
  std::string ledger_schema_;
  std::string unicode_collation_;
  std::string copying_;
  std::size_t copied_ = 0;
  std::shared_ptr<std::deque<Result>> reading_;  // where the rest of an open query goes
  bool committing_ = false;
};

}  // namespace elek::postgres
