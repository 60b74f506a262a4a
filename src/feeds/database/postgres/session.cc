#include "feeds/database/postgres/session.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::database {
namespace {

// With row security on, rows would be hidden in silence.
std::string session_settings(std::string_view scope, int version) {
  std::string sql = version >= 17 ? fmt::format("SET {} transaction_timeout = 0;", scope) : "";
  for (const char* setting :
       {"timezone = 'UTC'", "datestyle = 'ISO, YMD'", "intervalstyle = iso_8601", "bytea_output = hex",
        "extra_float_digits = 1", "lc_monetary = 'C'", "row_security = off", "statement_timeout = 0",
        "idle_in_transaction_session_timeout = 0", "lock_timeout = '2min'",
        "standard_conforming_strings = on"})
    sql += fmt::format("SET {} {};", scope, setting);
  return sql;
}

std::string first_line_of(std::string_view message) {
  return printable(trim(message.substr(0, message.find('\n'))));
}

SourceColumn column_of_type(std::string name, Oid type, int modifier) {
  using enum Extract::Spelling;
  const auto column = [&](Extract::Spelling spelling, Type nearest) {
    return SourceColumn{{std::move(name), spelling}, nearest};
  };
  switch (type) {
    case 16: return column(boolean, {Kind::boolean});
    case 20:
    case 21:
    case 23:
    case 26: return column(number, {Kind::integer});
    case 700:
    case 701: return column(number, {Kind::real});
    case 790: return column(money, decimal_type(21, 2));
    case 1700:
      return column(number, modifier < 4 ? decimal_type(0, 0)
                                         : decimal_type((modifier - 4) / 65'536, (modifier - 4) % 65'536));
    case 1082: return column(text, {Kind::date});
    case 1083: return column(text, {Kind::time});
    case 1114: return column(text, {Kind::timestamp});
    case 1184: return column(instant, {Kind::timestamp});
    case 114:
    case 3802: return column(json, {Kind::json});
    default: return column(text, {});
  }
}

}  // namespace

PostgresSession::PostgresSession(const Address& address, bool replicates) : name_(address.name) {
  connect(address, replicates);
  // Such a server would refuse a whole table for one byte that is no UTF-8.
  const std::string_view encoding = PQparameterStatus(handle_.get(), "server_encoding");
  if (encoding == "SQL_ASCII") execute("SET client_encoding = SQL_ASCII");
  code_page = CodePage::of(encoding);
  const Row server = query(
      "SELECT scale('1'::money::numeric), (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint")
      [0];
  money_decimals_ = std::stoi(server[0]);
  server_start = std::stoll(server[1]);
  if (replicates) execute(session_settings("SESSION", version()));
}

void PostgresSession::connect(const Address& address, bool replicates) {
  // libpq's own complaint would quote the URL.
  PQconninfoOption* parsed = PQconninfoParse(address.url.c_str(), nullptr);
  if (parsed == nullptr)
    throw refusal("the database's URL is malformed, or has an unknown option",
                  "percent-encode a password, or give it in PGPASSWORD");
  PQconninfoFree(parsed);
  const std::array keys{"connect_timeout",
                        "keepalives_idle",
                        "keepalives_interval",
                        "keepalives_count",
                        "fallback_application_name",
                        "dbname",
                        "client_encoding",
                        "replication",
                        static_cast<const char*>(nullptr)};
  const std::array values{std::getenv("PGCONNECT_TIMEOUT") != nullptr ? "" : "10",
                          "30",
                          "10",
                          "3",
                          "elek source",
                          address.url.c_str(),
                          "UTF8",
                          replicates ? "database" : ""};
  handle_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  stop_if_interrupted();
  if (PQstatus(handle_.get()) == CONNECTION_OK)
    return void(PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr));
  const std::string message = PQerrorMessage(handle_.get());
  const auto has = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* some) { return message.contains(some); });
  };
  if (has({"start WAL sender", "start walsender"}))
    throw refusal(first_line_of(message), fmt::format("run: ALTER ROLE {} REPLICATION", user()));
  if (has({"max_wal_senders"}))
    throw Error(ErrorKind::unavailable, first_line_of(message), {name_},
                "run again, or raise max_wal_senders");
  if (has({"permission denied for database"}))
    throw refusal(first_line_of(message), fmt::format("run: GRANT CONNECT ON DATABASE {} TO {}",
                                                      quote_name(PQdb(handle_.get())), user()));
  if (has({"password", "does not exist", "pg_hba.conf", "certificate", "invalid ", "not permitted to log in",
           "support SSL"}))
    throw refusal(first_line_of(message), fmt::format("check the source's url and PGPASSWORD; to set a "
                                                      "password, run: ALTER ROLE {} LOGIN PASSWORD '...'",
                                                      user()));
  throw Error(ErrorKind::unavailable, first_line_of(message), {name_}, "run again when the server is up");
}

void PostgresSession::fail(const PGresult* result, const std::string& remedy) const {
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result, code);
    return std::string(text != nullptr ? text : "");
  };
  const std::string state = field(PG_DIAG_SQLSTATE);
  const std::string message =
      first_line_of(state.empty() ? PQerrorMessage(handle_.get()) : field(PG_DIAG_MESSAGE_PRIMARY));
  const auto error = [&](ErrorKind kind, const std::string& hint) {
    return ServerError({kind, message, {name_}, hint}, state);
  };
  if (state == "42501" && message.contains("row-level security"))
    throw error(ErrorKind::usage, fmt::format("run: ALTER ROLE {} BYPASSRLS", user()));
  if (state == "42501")
    throw error(ErrorKind::usage, remedy.empty() ? "grant it to the source's user" : remedy);
  if (state == "53400")
    throw error(ErrorKind::usage,
                "elek needs one slot, and a second during a snapshot; raise max_replication_slots with ALTER "
                "SYSTEM, and restart the server");
  if (state == "55P03")
    throw error(
        ErrorKind::unavailable,
        "a transaction in the source has been in the way for two minutes; run again when it has ended");
  if (state == "55006")
    throw error(ErrorKind::unavailable, "another elek is reading this slot; run again when it has ended");
  constexpr std::array<std::string_view, 9> passing{"", "08", "40", "53", "55", "57", "58", "72", "XX"};
  if (std::ranges::contains(passing, state.substr(0, 2)) || state == "25P03" || state == "25P04")
    throw error(ErrorKind::unavailable, "run again");
  throw error(ErrorKind::usage, "check the source's table or query");
}

bool PostgresSession::wait_for_input(Micros patience) {
  if (interrupt_requested()) {
    const std::unique_ptr<PGcancelConn, void (*)(PGcancelConn*)> cancel(PQcancelCreate(handle_.get()),
                                                                        PQcancelFinish);
    if (PQisBusy(handle_.get()) != 0) PQcancelBlocking(cancel.get());
    stop_if_interrupted();
  }
  pollfd socket{.fd = PQsocket(handle_.get()), .events = POLLIN};
  const bool has_input = poll(&socket, 1, static_cast<int>(patience / 1000)) > 0;
  return PQconsumeInput(handle_.get()) != 0 ? has_input : true;
}

PostgresSession::Result PostgresSession::finish(const std::string& remedy) {
  Result last(nullptr, PQclear);
  for (;;) {
    while (PQisBusy(handle_.get()) != 0 && PQstatus(handle_.get()) == CONNECTION_OK)
      wait_for_input(second / 10);
    Result result(PQgetResult(handle_.get()), PQclear);
    if (!result) break;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) return result;
    if (status == PGRES_COPY_IN) fail(nullptr);
    if (!last || PQresultStatus(last.get()) != PGRES_FATAL_ERROR) last = std::move(result);
  }
  if (PQresultStatus(last.get()) == PGRES_FATAL_ERROR || PQresultStatus(last.get()) == PGRES_BAD_RESPONSE)
    fail(last.get(), remedy);
  return last;
}

PostgresSession::Result PostgresSession::execute(const std::string& sql, const std::string& remedy) {
  if (PQsendQuery(handle_.get(), sql.c_str()) == 0) fail(nullptr);
  return finish(remedy);
}

std::vector<PostgresSession::Row> PostgresSession::query(const std::string& sql, const std::string& remedy) {
  const Result result = execute(sql, remedy);
  std::vector<Row> rows(static_cast<std::size_t>(PQntuples(result.get())));
  for (int row = 0; row < PQntuples(result.get()); ++row)
    for (int column = 0; column < PQnfields(result.get()); ++column)
      rows[static_cast<std::size_t>(row)].emplace_back(PQgetvalue(result.get(), row, column));
  return rows;
}

std::string PostgresSession::value(const std::string& sql) {
  const std::vector<Row> rows = query(sql);
  return rows.empty() ? "" : rows[0][0];
}

void PostgresSession::begin_reading(std::string_view isolation) {
  execute(
      fmt::format("BEGIN READ ONLY ISOLATION LEVEL {}; {}", isolation, session_settings("LOCAL", version())));
}

std::vector<SourceColumn> PostgresSession::describe(const std::string& select, const std::string& remedy) {
  const Result result = execute(select + " LIMIT 0", remedy);
  std::vector<Oid> types(static_cast<std::size_t>(PQnfields(result.get())));
  for (std::size_t index = 0; index < types.size(); ++index)
    types[index] = PQftype(result.get(), static_cast<int>(index));
  if (types.empty()) throw refusal("the source has no columns", "check its table or query");
  std::map<Oid, Oid> elements;
  for (const Row& row : query(fmt::format(
           "SELECT a.oid, CASE WHEN e.typtype = 'd' THEN e.typbasetype ELSE e.oid END FROM "
           "pg_catalog.pg_type a "
           "JOIN pg_catalog.pg_type e ON e.typarray = a.oid WHERE e.typdelim = ',' AND a.oid IN ({})",
           fmt::join(types, ","))))
    elements[static_cast<Oid>(std::stoul(row[0]))] = static_cast<Oid>(std::stoul(row[1]));
  std::vector<SourceColumn> columns;
  for (int index = 0; const Oid type : types) {
    const bool is_array = elements.contains(type);
    SourceColumn& column = columns.emplace_back(column_of_type(
        PQfname(result.get(), index), is_array ? elements[type] : type, PQfmod(result.get(), index)));
    column.spelt.is_array = is_array;
    if (column.spelt.spelling == Extract::Spelling::money)
      column.type.scale = column.spelt.decimals = money_decimals_;
    if (is_array) column.type = {Kind::json};
    ++index;
  }
  return columns;
}

int PostgresSession::take_copy_data() {
  char* data = nullptr;
  const int size = PQgetCopyData(handle_.get(), &data, 1);
  data_.reset(data);
  if (size < -1 || (size == 0 && PQstatus(handle_.get()) != CONNECTION_OK)) fail(nullptr);
  return size;
}

void PostgresSession::copy_out(const std::string& select, const Client::OnRow& on_row) {
  execute(fmt::format("COPY ({}) TO STDOUT{}", select,
                      code_page ? " (ENCODING " + quote_text(code_page->name) + ')' : ""));
  std::string spare;
  for (int size = 0; (size = take_copy_data()) >= 0;) {
    if (size == 0) {
      wait_for_input(second / 10);
      continue;
    }
    const std::string_view row(data_.get(), static_cast<std::size_t>(size) - 1);
    on_row(code_page ? code_page->decode(row, spare) : row);
  }
  // Only this says whether the rows were all.
  finish();
}

void PostgresSession::start_stream(const std::string& command) {
  if (code_page) execute("SET client_encoding = " + quote_text(code_page->name));
  execute(command);
}

std::optional<std::string_view> PostgresSession::receive(Micros patience) {
  for (bool has_input = true;; has_input = wait_for_input(patience)) {
    const int size = take_copy_data();
    if (size > 0) return std::string_view(data_.get(), static_cast<std::size_t>(size));
    if (size < 0) {
      const Result result(PQgetResult(handle_.get()), PQclear);
      if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) fail(result.get());
      throw Error(ErrorKind::unavailable, "the server has ended the stream of its log", {name_},
                  "run again when it is up");
    }
    if (!has_input) return std::nullopt;
  }
}

void PostgresSession::send(std::string_view message) {
  if (PQputCopyData(handle_.get(), message.begin(), static_cast<int>(message.size())) != 1 ||
      PQflush(handle_.get()) != 0)
    fail(nullptr);
}

void PostgresSession::end_stream() noexcept {
  PGconn* handle = handle_.get();
  if (PQputCopyEnd(handle, nullptr) != 1 || PQflush(handle) != 0) return;
  for (const Micros deadline = steady_now() + (2 * second); steady_now() < deadline;) {
    char* data = nullptr;
    const int size = PQgetCopyData(handle, &data, 1);
    data_.reset(data);
    if (size > 0) continue;
    if (size < 0 && PQisBusy(handle) == 0) return;
    pollfd socket{.fd = PQsocket(handle), .events = POLLIN};
    poll(&socket, 1, 100);
    if (PQconsumeInput(handle) == 0) return;
  }
}

}  // namespace elek::database
