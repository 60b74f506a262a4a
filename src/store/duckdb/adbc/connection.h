#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include <arrow-adbc/adbc.h>
#include "base/background.h"
#include "base/error.h"
#include "store/store.h"

namespace elek::adbc {

// A connection through any ADBC driver. It knows no SQL of its own.
class Connection {
 public:
  using Options = std::vector<std::pair<std::string, std::string>>;
  // What the driver's message means for the user.
  using Explain = std::function<Error(const std::string& message)>;

  Connection(AdbcDriverInitFunc driver, const Options& options, Explain explain);

  // `on_row` may itself use the connection.
  void query(const std::string& sql, const Transaction::OnRow& on_row = {});
  void query_batches(const std::string& sql, const Transaction::OnBatch& on_batch);
  enum class Into : std::uint8_t { lasting, temporary, new_temporary };
  // Appends to a table that has the batch's columns. Its name is as the pipeline gives it.
  void ingest(std::string_view table, const std::shared_ptr<arrow::RecordBatch>& batch, Into into);
  // Appends to a lasting table while the caller goes on, with a statement before and one after it, if they
  // are given. The next statement waits for all that, and throws its error.
  void ingest_behind(std::string table, std::shared_ptr<arrow::RecordBatch> batch, std::string before = "",
                     std::string after = "");
  // Waits for that, and drops its error.
  void abandon() { behind_.abandon(); }

  // Statements are stopped at this moment, or on an interrupt. With 0 only on an interrupt, and below 0
  // never.
  void set_deadline(Micros deadline) { deadline_ = deadline; }

 private:
  // Releases a handle of the driver's.
  template <typename Handle, AdbcStatusCode (*Release)(Handle*, AdbcError*)>
  struct Owned : Handle {
    Owned() : Handle{} {}
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() {
      if (this->private_data != nullptr) Release(this, nullptr);
    }
  };
  using Statement = Owned<AdbcStatement, AdbcStatementRelease>;
  struct OpenResult;

  template <typename Function, typename... Arguments>
  void call(Function function, Arguments... arguments);
  [[noreturn]] void fail(const std::string& message) const;
  // Reads what is left of an open result into memory, and waits for an append.
  void make_idle();
  void execute(const std::string& sql);
  void send(std::string_view table, const std::shared_ptr<arrow::RecordBatch>& batch, Into into);

  Explain explain_;
  Owned<AdbcDatabase, AdbcDatabaseRelease> database_;
  Owned<AdbcConnection, AdbcConnectionRelease> connection_;
  OpenResult* reading_ = nullptr;
  std::atomic<Micros> deadline_ = 0;
  std::jthread watchdog_;
  BackgroundJobs behind_;
};

}  // namespace elek::adbc
