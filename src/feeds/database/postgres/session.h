#pragma once

#include <libpq-fe.h>

#include "feeds/database/client.h"
#include "feeds/database/postgres/code_page.h"

namespace elek::database {

struct ServerError : Error {
  ServerError(const Error& error, std::string state) : Error(error), state(std::move(state)) {}

  std::string state;  // SQLSTATE
};

// A connection to a source. Values are spelt the same whatever the server's defaults. Every wait can be
// interrupted.
class PostgresSession {
 public:
  using Row = std::vector<std::string>;  // null is empty

  // One that `replicates` can also make slots and stream from them.
  PostgresSession(const Address& address, bool replicates);

  // Any number of statements, with the rows of the last. `remedy` is for a right that is missing.
  std::vector<Row> query(const std::string& sql, const std::string& remedy = {});
  // The first cell, or empty.
  std::string value(const std::string& sql);
  std::int64_t number(const std::string& sql) { return std::stoll('0' + value(sql)); }
  // Starts a transaction that only reads. The settings last no longer, as a pool may share the session.
  void begin_reading(std::string_view isolation);
  // The columns of a SELECT. Its tables are locked against ALTER from then on.
  std::vector<SourceColumn> describe(const std::string& select, const std::string& remedy);
  void copy_out(const std::string& select, const Client::OnRow& on_row);

  void start_stream(const std::string& command);
  // It lives until the next call. Nothing if none comes in that time.
  std::optional<std::string_view> receive(Micros patience);
  void send(std::string_view message);
  // So that the server has taken in all that was sent, and lets go of the slot.
  void end_stream() noexcept;

  [[nodiscard]] int version() const { return PQserverVersion(handle_.get()) / 10'000; }
  [[nodiscard]] std::string user() const { return quote_name(PQuser(handle_.get())); }
  [[nodiscard]] Error refusal(const std::string& message, const std::string& hint) const {
    return {ErrorKind::usage, message, {name_}, hint};
  }

  // Set if the server's rows must be decoded here. `copy_out` does so, and `receive` does not.
  std::optional<CodePage> code_page;
  // A failover and a restore both change it, and so does any restart.
  Micros server_start = 0;

 private:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  void connect(const Address& address, bool replicates);
  bool wait_for_input(Micros patience);
  Result execute(const std::string& sql, const std::string& remedy = {});
  // Reads all results up to the start of a COPY, and returns the last. Throws if any is a failure.
  Result finish(const std::string& remedy = {});
  [[noreturn]] void fail(const PGresult* result, const std::string& remedy = {}) const;
  // The size of the next message of a COPY: 0 if it has not come yet, and -1 at the end.
  int take_copy_data();

  std::string name_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> handle_{nullptr, PQfinish};
  std::unique_ptr<char, void (*)(void*)> data_{nullptr, PQfreemem};
  int money_decimals_ = 2;
};

}  // namespace elek::database
