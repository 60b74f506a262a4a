#include "store/modules.h"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/error.h"
#include "base/hash.h"
#include "store/postgres/alter.h"
#include "store/postgres/binary.h"
#include "store/postgres/catalog.h"
#include "store/postgres/dialect.h"
#include "store/postgres/errors.h"
#include "store/postgres/table.h"
#include "store/typed_transaction.h"

namespace elek::postgres {
namespace {

// Every writer takes all the locks of its tables first and in one order, and the ledger's last. So none
// can deadlock.
std::set<std::uint64_t> lock_keys(const Connection& connection, std::span<const std::string> names) {
  std::set<std::uint64_t> keys;
  for (const std::string& name : names)
    keys.insert(hash_of(connection.ledger_schema() + ' ' + to_lower(name)) / 2);
  return keys;
}

std::string locking(const Connection& connection, std::span<const std::string> names) {
  std::string sql;
  for (const std::uint64_t key : lock_keys(connection, names))
    sql += fmt::format("SELECT pg_advisory_xact_lock({});", key);
  return sql;
}

class PostgresTransaction final : public TypedTransaction {
 public:
  PostgresTransaction(Connection& connection, const Dialect& dialect, bool rehearsal)
      : connection_(connection), dialect_(dialect), rehearsal_(rehearsal) {}
  PostgresTransaction(const PostgresTransaction&) = delete;
  PostgresTransaction& operator=(const PostgresTransaction&) = delete;
  ~PostgresTransaction() override {
    if (!committed_) connection_.roll_back(rehearsal_ ? "ROLLBACK TO step; RELEASE step" : "ROLLBACK");
  }

  [[nodiscard]] const Dialect& dialect() const override { return dialect_; }

  void run(std::string_view sql, SqlRow parameters, const OnRow& on_row) override {
    if (parameters.empty()) return void(usable().query(std::string(sql), {}, on_row));
    std::vector<Parameter> binary(parameters.size());
    std::ranges::transform(parameters, binary.begin(), parameter_of);
    usable().query(fill_placeholders(sql, [](std::size_t index) { return fmt::format("${}", index + 1); }),
                   binary, on_row);
  }

  void insert(std::string_view table, std::span<const std::string_view> columns, SqlRow values) override {
    Buffer rows;
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (index % columns.size() == 0) append_field_count(rows, columns.size());
      append_field(rows, values[index]);
    }
    usable().copy(fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", table, fmt::join(columns, ", ")),
                  rows.view(), values.size() / columns.size());
  }

  std::vector<std::int64_t> reserve_ids(std::string_view table, std::size_t count) override {
    std::vector<std::int64_t> ids;
    query("SELECT nextval((SELECT pg_get_serial_sequence(?, 'id'))) FROM generate_series(1, ?) ORDER BY 1",
          {table, count}, [&](SqlRow row) { ids.push_back(row[0].integer()); });
    return ids;
  }

  // Only one SELECT can be a cursor, and nothing within a savepoint can make it writable again.
  std::expected<void, std::string> run_guarded(std::string_view sql, Micros time_limit,
                                               const OnRow& on_row) override {
    usable().execute(
        fmt::format("SAVEPOINT guard; SET LOCAL transaction_read_only = on; SET LOCAL statement_timeout = {}",
                    std::clamp<Micros>(time_limit / 1000, 1, std::numeric_limits<std::int32_t>::max())));
    std::expected<void, std::string> result;
    try {
      connection_.query(fmt::format("DECLARE _elek_query NO SCROLL CURSOR FOR {}", sql), {}, {});
      if (on_row)
        connection_.query("FETCH ALL FROM _elek_query", {},
                          [&](SqlRow row) { on_row(row.empty() ? SqlRow(&no_cell, 1) : row); });
    } catch (const Error& error) {
      result = std::unexpected(blame_query(error, time_limit));
    }
    connection_.execute("ROLLBACK TO guard; RELEASE guard");
    return result;
  }

  bool has_table(std::string_view table) override {
    return postgres::has_table(*this, table, connection_.ledger_schema());
  }
  std::vector<std::string> outlines(std::span<const std::string> tables) override {
    return postgres::outlines(*this, tables);
  }
  TableShape describe(std::string_view table) override {
    return postgres::describe(*this, table, connection_.ledger_schema());
  }
  void reset_model(std::string_view table, std::span<const Column> columns) override {
    postgres::reset_model(*this, table, columns);
  }
  void verify_layout(std::string_view table, const RowLayout& layout,
                     std::span<const std::string> widened) override {
    postgres::require_names(table, layout);
    if (!widened.empty()) postgres::require_no_views(*this, table, widened);
  }
  void create_table(std::string_view table, const RowLayout& layout) override {
    postgres::create_table(*this, table, layout);
  }
  void rebuild_table(std::string_view table, const RowLayout& layout) override {
    postgres::rebuild_table(*this, table, layout);
  }
  void widen_column(std::string_view table, const Column& column) override {
    postgres::widen_column(*this, table, column);
  }
  void rename_column(std::string_view table, std::string_view from, std::string_view to) override {
    require_column_name(std::string(to));
    Transaction::rename_column(table, from, to);
  }
  void create_index(std::string_view table, std::span<const Column> columns) override {
    postgres::create_index(*this, table, columns);
  }

  std::unique_ptr<TableRows> write_rows(std::string_view table, const RowLayout& layout) override {
    return open_table(*this, usable(), table, layout);
  }

  void allow_updates(std::string_view table) override { postgres::allow_updates(*this, table); }

  void lock_ledger() override {
    if (std::exchange(has_ledger_lock_, true)) return;
    usable().execute(locking(connection_, std::array{std::string()}));
    create_schema(*this, connection_.ledger_schema());
  }

  bool try_lock_exports() override {
    return integer(fmt::format("SELECT pg_try_advisory_xact_lock({})::int",
                               *lock_keys(connection_, std::array{std::string("_elek_exports")}).begin())) !=
           0;
  }

  void commit() override {
    if (rehearsal_) {
      usable().execute("RELEASE step");
    } else {
      usable().commit();
    }
    committed_ = true;
  }

 private:
  static constexpr SqlValue no_cell{};  // PostgreSQL allows a query without columns

  Connection& usable() {
    invariant(!committed_, "a transaction is not used after its commit");
    return connection_;
  }

  // Rethrows what is the store's fault.
  [[nodiscard]] std::string blame_query(const Error& error, Micros time_limit) const {
    const std::string_view message = error.what();
    if (error.kind() == ErrorKind::interrupted) throw Error(error);
    if (connection_.state() == "57014") return past_time_limit(time_limit);
    if (connection_.state() == "25006" || message.contains("CURSOR") || message.contains("multiple commands"))
      return std::string(only_reads);
    if (error.kind() == ErrorKind::unavailable) throw Error(error);
    return connection_.state() == "42601" ? fmt::format("{}; {}", message, only_reads) : std::string(message);
  }

  Connection& connection_;
  const Dialect& dialect_;
  bool rehearsal_;
  bool has_ledger_lock_ = false;
  bool committed_ = false;
};

class PostgresStore final : public Store {
 public:
  PostgresStore(const StoreSettings& settings, StoreAccess access)
      : connection_(settings),
        dialect_(dialect_for(connection_)),
        subjects_(settings.subjects),
        silence_max_(std::max(settings.lock_timeout / 2, 3 * second)),
        rehearsal_(access == StoreAccess::rehearsal) {
    // Closing the connection rolls this back.
    if (rehearsal_) connection_.execute(writing);
  }

  std::unique_ptr<Transaction> write() override { return begin(writing, subjects_); }
  std::unique_ptr<Transaction> write_table(const std::string& table) override {
    return begin(writing, {&table, 1});
  }
  [[nodiscard]] bool takes_several_writers() const override { return !rehearsal_; }
  std::unique_ptr<Transaction> read() override { return begin("BEGIN ISOLATION LEVEL REPEATABLE READ", {}); }

 private:
  // A higher level would fix its snapshot before the wait for the locks, and miss what their holder did.
  static constexpr const char* writing = "BEGIN ISOLATION LEVEL READ COMMITTED";

  std::unique_ptr<Transaction> begin(const char* sql, std::span<const std::string> locked) {
    if (rehearsal_) {
      connection_.execute("SAVEPOINT step");
    } else {
      connection_.begin(sql);
    }
    auto transaction = std::make_unique<PostgresTransaction>(connection_, *dialect_, rehearsal_);
    try {
      if (!locked.empty()) connection_.execute(locking(connection_, locked));
    } catch (const Error&) {
      if (connection_.state() != "55P03" || rehearsal_) throw;
      transaction.reset();
      evict_frozen_holders(locked);
      throw;
    }
    return transaction;
  }

  // A worker that freezes in a transaction would stop all the others. The server's own timeouts do not
  // end one that stands in the middle of a COPY.
  void evict_frozen_holders(std::span<const std::string> locked) {
    connection_.execute(fmt::format(
        "SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid) "
        "WHERE locktype = 'advisory' AND granted AND datname = current_database() AND usename = current_user "
        "AND (classid::bigint << 32 | objid::bigint) IN ({}) AND application_name = '{}' "
        "AND wait_event_type = 'Client' AND state_change < now() - interval '{} microseconds'",
        fmt::join(lock_keys(connection_, locked), ", "), follower_name, silence_max_));
  }

  Connection connection_;
  std::unique_ptr<TypedDialect> dialect_;
  std::vector<std::string> subjects_;
  Micros silence_max_;
  bool rehearsal_;
};

std::pair<std::string, std::string> public_name(const StoreSettings& settings) {
  std::string name = name_of_store(settings.location).substr(std::string_view("postgresql://").size());
  const std::string database = name.substr(name.rfind('/') + 1);
  name.resize(name.rfind('/'));
  name.erase(0, name.rfind('@') + 1);
  return {"postgres://" + (name.empty() ? "localhost" : name) + (name.contains(':') ? "" : ":5432"),
          database};
}

std::string default_schema(const StoreSettings& settings) { return Connection(settings).schema(); }

std::unique_ptr<Store> open(const StoreSettings& settings, StoreAccess access,
                            const Resources& /*resources*/) {
  return std::make_unique<PostgresStore>(settings, access);
}

}  // namespace

extern "C" const PostgresModule elek_module{open, public_name, default_schema};

}  // namespace elek::postgres
