#include "store/duckdb/adbc/connection.h"

#include <condition_variable>
#include <deque>

#include <arrow-adbc/adbc_driver_manager.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include "base/interrupt.h"
#include "store/duckdb/adbc/batches.h"

namespace elek::adbc {

struct Connection::OpenResult {
  std::shared_ptr<arrow::RecordBatchReader> reader;
  std::deque<std::shared_ptr<arrow::RecordBatch>> ahead;

  // False at the end.
  bool read(const Connection& connection) {
    std::shared_ptr<arrow::RecordBatch> batch;
    if (const arrow::Status status = reader ? reader->ReadNext(&batch) : arrow::Status(); !status.ok())
      connection.fail(status.message());
    if (batch) {
      ahead.push_back(std::move(batch));
    } else {
      reader.reset();
    }
    return reader != nullptr;
  }
};

template <typename Function, typename... Arguments>
void Connection::call(Function function, Arguments... arguments) {
  AdbcError error{};
  const AdbcStatusCode code = function(arguments..., &error);
  const std::string message =
      error.message != nullptr ? error.message : "the driver failed, and gave no reason";
  if (error.release != nullptr) error.release(&error);
  if (code != ADBC_STATUS_OK) fail(message);
}

void Connection::fail(const std::string& message) const {
  stop_if_interrupted();
  throw explain_(message);
}

Connection::Connection(AdbcDriverInitFunc driver, const Options& options, Explain explain)
    : explain_(std::move(explain)) {
  call(AdbcDatabaseNew, &database_);
  call(AdbcDriverManagerDatabaseSetInitFunc, &database_, driver);
  for (const auto& [key, value] : options)
    call(AdbcDatabaseSetOption, &database_, key.c_str(), value.c_str());
  call(AdbcDatabaseInit, &database_);
  call(AdbcConnectionNew, &connection_);
  call(AdbcConnectionInit, &connection_, &database_);
  watchdog_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (std::condition_variable_any never; !stop.stop_requested();
         never.wait_for(lock, stop, std::chrono::milliseconds(20), [] { return false; }))
      if (const Micros deadline = deadline_;
          (interrupt_requested() && deadline >= 0) || (deadline > 0 && now() > deadline))
        AdbcConnectionCancel(&connection_, nullptr);
  });
}

void Connection::make_idle() {
  behind_.finish();
  if (OpenResult* open = std::exchange(reading_, nullptr))
    while (open->read(*this)) {
    }
}

void Connection::query(const std::string& sql, const Transaction::OnRow& on_row) {
  query_batches(sql, [&](const arrow::RecordBatch& batch) {
    if (on_row) visit_rows(batch, on_row);
  });
}

void Connection::query_batches(const std::string& sql, const Transaction::OnBatch& on_batch) {
  make_idle();
  Statement statement;
  call(AdbcStatementNew, &connection_, &statement);
  call(AdbcStatementSetSqlQuery, &statement, sql.c_str());
  ArrowArrayStream stream{};
  call(AdbcStatementExecuteQuery, &statement, &stream, nullptr);
  const auto reader = arrow::ImportRecordBatchReader(&stream);
  if (!reader.ok()) fail(reader.status().message());

  OpenResult result{*reader};
  const auto close = [this](const OpenResult* own) {
    if (reading_ == own) reading_ = nullptr;
  };
  const std::unique_ptr<OpenResult, decltype(close)> open(reading_ = &result, close);
  for (; !result.ahead.empty() || result.read(*this); result.ahead.pop_front())
    on_batch(*result.ahead.front());
}

void Connection::ingest(std::string_view table, const std::shared_ptr<arrow::RecordBatch>& batch, Into into) {
  make_idle();
  send(table, batch, into);
}

void Connection::ingest_behind(std::string table, std::shared_ptr<arrow::RecordBatch> batch,
                               std::string before, std::string after) {
  make_idle();
  behind_.add([this, table = std::move(table), batch = std::move(batch), before = std::move(before),
               after = std::move(after)] {
    if (!before.empty()) execute(before);
    send(table, batch, Into::lasting);
    if (!after.empty()) execute(after);
  });
}

void Connection::execute(const std::string& sql) {
  Statement statement;
  call(AdbcStatementNew, &connection_, &statement);
  call(AdbcStatementSetSqlQuery, &statement, sql.c_str());
  call(AdbcStatementExecuteQuery, &statement, nullptr, nullptr);
}

void Connection::send(std::string_view table, const std::shared_ptr<arrow::RecordBatch>& batch, Into into) {
  Statement statement;
  call(AdbcStatementNew, &connection_, &statement);
  const auto set = [&](const char* key, std::string_view value) {
    call(AdbcStatementSetOption, &statement, key, std::string(value).c_str());
  };
  const std::size_t dot = table.find('.');
  if (dot != std::string_view::npos) set(ADBC_INGEST_OPTION_TARGET_DB_SCHEMA, table.substr(0, dot));
  set(ADBC_INGEST_OPTION_TARGET_TABLE, table.substr(dot + 1));
  set(ADBC_INGEST_OPTION_MODE,
      into == Into::new_temporary ? ADBC_INGEST_OPTION_MODE_CREATE : ADBC_INGEST_OPTION_MODE_APPEND);
  if (into != Into::lasting) set(ADBC_INGEST_OPTION_TEMPORARY, ADBC_OPTION_VALUE_ENABLED);
  ArrowArrayStream stream{};
  const auto reader = arrow::RecordBatchReader::Make({batch});
  const arrow::Status exported =
      reader.ok() ? arrow::ExportRecordBatchReader(*reader, &stream) : reader.status();
  if (!exported.ok()) fail(exported.message());
  call(AdbcStatementBindStream, &statement, &stream);
  call(AdbcStatementExecuteQuery, &statement, nullptr, nullptr);
}

}  // namespace elek::adbc
